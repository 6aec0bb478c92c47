package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/train"
)

const dataHelp = "folder of IDX files or PNGs, or a fetched set's name (default: MNIST if fetched, else a built-in sample of it)"

func trainCommand() *cobra.Command {
	var o train.Job
	cmd := &cobra.Command{
		Use:   "train DESIGN|MODEL",
		Short: "Train a design's layers, or go on from a model's; after an interruption, the same command continues",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, key := range []string{"samples", "seed"} {
				if flag := cmd.Flag(key); flag.Changed {
					o.Changes = append(o.Changes, fmt.Sprintf("training.%s=%s", key, flag.Value))
				}
			}
			o.Design, o.Progress = args[0], trainingProgress()
			var err error
			if o.Bench, err = benchOptics(cmd); err != nil {
				return err
			}
			result, err := o.Run(cmd.Context())
			return showTraining(cmd, result, err)
		},
	}
	cmd.Flags().StringVar(&o.Data, "data", "", dataHelp)
	cmd.Flags().IntSliceVar(&o.OnlyLayers, "only-layers", nil, "train only these layers of a model, counted from 1, as in 2 or 1,3")
	cmd.Flags().Int("samples", 0, "how many samples to train on (default: the design's, and for a model at most 4800)")
	cmd.Flags().Uint64("seed", 0, "seed of all random draws (default: the design's)")
	cmd.Flags().StringArrayVar(&o.Changes, "set", nil, "change a key of the design, as in training.rate=0.1")
	deviceFlag(cmd, &o.Device)
	cmd.Flags().String("bench", "", "train through this bench's illumination and probe")
	cmd.Flags().StringVarP(&o.Out, "out", "o", "", "the model file to make")
	require(cmd, "out")
	return cmd
}

func decoderCommand() *cobra.Command {
	var o train.DecoderJob
	cmd := &cobra.Command{
		Use:   "decoder MODEL",
		Short: "Add a decoder, which recovers both overlapping pictures from a classifier's detectors",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Model, o.Progress = args[0], trainingProgress()
			result, err := o.Run(cmd.Context())
			return showTraining(cmd, result, err)
		},
	}
	cmd.Flags().StringVar(&o.Data, "data", "", dataHelp)
	cmd.Flags().IntVar(&o.Samples, "samples", 200_000, "how many pairs to train on")
	cmd.Flags().StringVarP(&o.Out, "out", "o", "", "the model file to make")
	require(cmd, "out")
	return cmd
}

func trainingProgress() func(done, total int) {
	var bar *progressbar.ProgressBar
	return func(done, total int) {
		if bar == nil {
			bar = newProgressBar(total, "training")
		}
		_ = bar.Set(done) // a broken terminal is no reason to stop
	}
}

func showTraining(cmd *cobra.Command, t *train.Summary, err error) error {
	if errors.Is(err, context.Canceled) {
		fmt.Fprintln(screen()) // to leave the progress bar's line
	}
	if err != nil {
		return err
	}
	return show(cmd, t, func(w io.Writer) {
		fmt.Fprintf(w, "Trained on %d samples from %s in %.0f s: %.0f samples a second on %s.\n",
			t.Samples, describeData(t.Images, t.Data), t.Seconds, t.SamplesPerSecond, t.Device)
		if t.ResumedAt > 0 {
			fmt.Fprintf(w, "The first %d samples came from the checkpoint.\n", t.ResumedAt)
		}
		mentionSample(w, t.Data)
		fmt.Fprintf(w, "Wrote the model %s.\n", t.Out)
		if t.Figure != "" {
			fmt.Fprintf(w, "The plot of its loss is %s.\n", t.Figure)
		}
	})
}

func describeData(images int, data string) string {
	switch {
	case data != dataset.Cases && images == 1:
		return "1 image of " + data
	case data != dataset.Cases:
		return fmt.Sprintf("%d images of %s", images, data)
	case images == 1:
		return "1 case"
	}
	return fmt.Sprintf("%d cases", images)
}

func mentionSample(w io.Writer, data string) {
	if data == dataset.Sample {
		fmt.Fprintln(w, "That is the built-in sample; \"thzlab data fetch mnist\" gets the whole set.")
	}
}

func fetchCommand() *cobra.Command {
	var folder, url string
	cmd := &cobra.Command{
		Use:   "fetch [mnist|fashion-mnist]",
		Short: "Download a data set and check it",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			folder, err := dataset.Fetch(cmd.Context(), append(args, dataset.MNIST.Name)[0], folder, url)
			if err != nil {
				return err
			}
			return show(cmd, map[string]string{"folder": folder}, func(w io.Writer) { fmt.Fprintln(w, "The data is in", folder) })
		},
	}
	cmd.Flags().StringVar(&folder, "out", "", "folder for the files (default: the user's cache, where training looks)")
	cmd.Flags().StringVar(&url, "url", "", "address of a mirror's folder")
	return cmd
}
