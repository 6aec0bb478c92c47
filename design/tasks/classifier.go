package tasks

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/classifier"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/decoder"
	"github.com/thzlab/thzlab/design/gpam"
	"github.com/thzlab/thzlab/design/task"
)

// The sizes of a classifier's studies.
const (
	crowdTrials  = 1000
	decoderPairs = 2000
	gpamPictures = 500
)

type classifierTask struct{ onPictures }

// ClassifierScores has the accuracies, and what else was asked for. With a bench, all are through its optics.
type ClassifierScores struct {
	classifier.Performance
	UnderErrors      *classifier.Performance `json:"under_errors,omitempty"`
	DifferentClasses []classifier.Crowd      `json:"different_classes,omitempty"`
	SameClass        []classifier.Crowd      `json:"same_class,omitempty"`
	Decoding         *decoder.Performance    `json:"decoding,omitempty"`
	GPAM             *gpam.Study             `json:"gpam,omitempty"`
}

func (classifierTask) NewObjective(d design.Design, data *dataset.Set) (task.Objective, error) {
	return classifier.NewObjective(d, data)
}

func (classifierTask) Score(ctx context.Context, test task.Test) (task.Scores, error) {
	aligned := classifier.Test{Model: test.Model, Set: test.Data, WavelengthMM: test.WavelengthMM}
	aligned.Probe, aligned.Illumination = opticsOf(test)
	main, err := aligned.Score(ctx)
	if err != nil {
		return nil, err
	}
	const groupSizes = 3 // single objects, pairs, and groups of the design's size
	test.Scored(test.Data.Len(), test.Data.Len()*min(test.Model.Design.Input.Objects, groupSizes))
	s := &ClassifierScores{Performance: *main}
	if test.Misaligned {
		misaligned := aligned
		misaligned.Errors = test.Tolerance
		if s.UnderErrors, err = misaligned.Score(ctx); err != nil {
			return nil, err
		}
	}
	if test.Studies {
		err = s.study(ctx, aligned, test.Source)
	}
	return s, err
}

func (s *ClassifierScores) study(ctx context.Context, test classifier.Test, source string) (err error) {
	if test.Model.Design.Input.Objects == 1 {
		s.GPAM, err = gpam.Evaluate(ctx, test.Model, test.Set.First(gpamPictures))
		return err
	}
	s.DifferentClasses, s.SameClass, err = test.Crowds(ctx, min(crowdTrials, test.Set.Len()))
	if err != nil || test.Model.Decoder == nil {
		return err
	}
	training, err := dataset.Load(source, dataset.Train, decoder.Side)
	if err != nil {
		return err
	}
	s.Decoding, err = decoder.Score(ctx, test, training, min(decoderPairs, test.Set.Len()))
	return err
}

// Main implements task.Scores.
func (s *ClassifierScores) Main() task.Scores { return &ClassifierScores{Performance: s.Performance} }

// SaveFigures implements task.Scores.
func (s *ClassifierScores) SaveFigures(prefix string) error {
	err := s.Performance.SaveFigures(prefix)
	if s.GPAM != nil {
		err = errors.Join(err, s.GPAM.SaveFigure(prefix+"gpam"))
	}
	if s.SameClass != nil {
		err = errors.Join(err, classifier.SaveCrowds(prefix, s.DifferentClasses, s.SameClass))
	}
	if s.Decoding != nil {
		err = errors.Join(err, s.Decoding.SaveFigure(prefix))
	}
	return err
}

// Print implements task.Scores.
func (s *ClassifierScores) Print(w io.Writer) {
	percent := func(name string, share *float64) {
		if share != nil {
			fmt.Fprintf(w, "%s\t%.2f%%\n", name, 100**share)
		}
	}
	percent("single objects right (T1)", &s.Accuracy)
	percent("pairs right (T2)", s.AccuracyPairs)
	percent("groups of the design's size right", s.AccuracyGroups)
	percent("power on the detectors", &s.Efficiency)
	if m := s.UnderErrors; m != nil {
		percent("single objects right, misaligned", &m.Accuracy)
		percent("pairs right, misaligned", m.AccuracyPairs)
		percent("groups right, misaligned", m.AccuracyGroups)
	}
	for _, c := range s.DifferentClasses {
		percent(fmt.Sprintf("%d objects of different classes", c.Objects), &c.Accuracy)
	}
	for _, c := range s.SameClass {
		percent(fmt.Sprintf("%d objects of one class", c.Objects), &c.Accuracy)
	}
	if d := s.Decoding; d != nil {
		fmt.Fprintf(w, "\npictures of %d pairs\tSSIM\tPSNR, dB\n", d.Pairs)
		fmt.Fprintf(w, "decoder\t%.3f\t%.2f\n", d.Decoder.SSIM, d.Decoder.PSNRDB)
		fmt.Fprintf(w, "mean of the decided class\t%.3f\t%.2f\n", d.ClassMeans.SSIM, d.ClassMeans.PSNRDB)
	}
	if s.GPAM != nil {
		printGPAM(w, s.GPAM)
	}
}

func printGPAM(w io.Writer, s *gpam.Study) {
	const shown = 4 // the ratio whose masking is in the table; the figure has all
	background := "dark"
	if s.Lit {
		background = "lit"
	}
	fmt.Fprintf(w, "\nGPAM on a %s background, for the %d of %d pictures that were classified rightly:\n\n", background, s.Right, s.Pictures)
	fmt.Fprintf(w, "map\tpointing\tforeground\tgain\tbest IoU\tk*\tbox IoU\tcentre, mm\tconfidence, accuracy at %g%% masked\tk**\n", 100*s.Ratios[shown])
	for _, m := range s.Methods {
		fmt.Fprintf(w, "%s\t%.3f\t%.3f\t%.2f\t%.3f\t%.1f%%\t%.3f\t%.2f\t%.3f, %.3f\t%.1f%%\n", m.Method, m.Pointing, m.Foreground, m.Gain,
			m.BestIoU, 100*m.BestRatio, m.BoxIoU, m.CentreDistanceMM, m.Confidence[shown], m.Accuracy[shown], 100*m.FlipRatio)
	}
}
