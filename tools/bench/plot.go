package main

import (
	"bytes"
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/assay-tv/assay/internal/atomicfile"
)

// curve gives the cases decided against the CPU time spent on them, cheapest first.
// Points closer than a hundredth in time are left out.
func curve(s series) plotter.XYs {
	var costs []float64
	for _, c := range s.Samples {
		if c.decided() {
			costs = append(costs, c.CPU)
		}
	}
	slices.Sort(costs)
	var points plotter.XYs
	var spent float64
	for i, cost := range costs {
		spent += cost
		if spent > 0 && (len(points) == 0 || i == len(costs)-1 || spent > 1.01*points[len(points)-1].X) {
			points = append(points, plotter.XY{X: spent, Y: float64(i + 1)})
		}
	}
	return points
}

// savePlot draws the series of one corpus as SVG.
func savePlot(path string, all []series) error {
	p := plot.New()
	p.Title.Text = all[0].Corpus
	p.X.Label.Text, p.Y.Label.Text = "CPU seconds spent on the decided cases, cheapest first", "Cases decided"
	p.X.Scale, p.X.Tick.Marker = plot.LogScale{}, plot.LogTicks{Prec: -1}
	p.X.Min, p.X.Max = 0.01, 1
	p.Y.Min, p.Y.Max = 0, float64(len(all[0].Samples))
	p.Legend.Top, p.Legend.Left = true, true
	p.Add(plotter.NewGrid())
	colors := map[tool]color.Color{assay: color.RGBA{0, 114, 178, 255}, alive2: color.RGBA{213, 94, 0, 255}}
	for _, s := range all {
		points := slices.DeleteFunc(curve(s), func(point plotter.XY) bool { return point.X < p.X.Min })
		if len(points) == 0 {
			continue
		}
		line, err := plotter.NewLine(points)
		if err != nil {
			return err
		}
		line.Color, line.Width = colors[s.Tool], vg.Points(1.5)
		if !s.Undef {
			line.Dashes = []vg.Length{4, 3}
		}
		p.Add(line)
		p.Legend.Add(s.label(), line)
	}
	picture, err := p.WriterTo(18*vg.Centimeter, 11*vg.Centimeter, "svg")
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if _, err := picture.WriteTo(&text); err != nil {
		return err
	}
	return atomicfile.Write(path, text.Bytes())
}
