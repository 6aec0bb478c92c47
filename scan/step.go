package scan

import "context"

func (r *run) stepRow(ctx context.Context, segment int) error {
	if err := r.setFilter(ctx, r.LockIn.TimeConstantMS); err != nil {
		return err
	}
	s, attempt := r.Segments[segment], r.rows[segment].attempt+1
	for nth := r.rows[segment].next; nth < s.Grid.Columns; nth++ {
		if err := r.on.Stages.MoveTo(ctx, r.Frame.ToStage(s.At(nth))); err != nil {
			return err
		}
		sample, err := r.on.LockIn.Read(ctx)
		if err != nil {
			return err
		}
		reading := Reading{r.stamp(r.bench.Clock.Now()), s.Column(nth), s.At(nth), sample, r.extraDB}
		if err := r.keep(ctx, Record{Segment: segment, Attempt: attempt, Readings: []Reading{reading}}); err != nil {
			return err
		}
	}
	return nil
}
