package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/ir"
)

// drawing is a picture as the page's template turns it into SVG.
type drawing struct {
	Width, Height int
	Paths         []path
	Boxes         []box
	Labels        []label
}

type (
	path struct{ Data, Class string }
	box  struct {
		X, Y, Width, Height int
		Class               string
	}
	label struct {
		X, Y        int
		Text, Class string
	}
)

const (
	boxWidth, boxHeight = 104, 26
	columnGap, rowGap   = 20, 30
	margin              = 44 // room for the edges that go round
	maxLabel            = 13
	maxBlocks           = 200
)

// drawGraph lays out the blocks in rows, and marks the path of the run. It
// returns nil for a graph that a picture would not help with.
func drawGraph(t Trace) *drawing {
	if len(t.Blocks) < 2 || len(t.Blocks) > maxBlocks {
		return nil
	}
	succs := make([][]int, len(t.Blocks))
	for i, b := range t.Blocks {
		succs[i] = slices.DeleteFunc(slices.Clone(b.Succs), func(s int) bool { return s < 0 || s >= len(t.Blocks) })
	}
	graph := ir.NewGraph(succs)
	rows, widest := rowsOf(graph)
	d := &drawing{Width: widest*(boxWidth+columnGap) - columnGap + 2*margin, Height: len(rows)*(boxHeight+rowGap) - rowGap + 4}
	classes, taken := t.pathTaken()
	boxes := map[int]box{}
	for y, row := range rows {
		for x, b := range row {
			left := margin + (2*x+widest-len(row))*(boxWidth+columnGap)/2
			boxes[b] = box{left, 2 + y*(boxHeight+rowGap), boxWidth, boxHeight, classes[b]}
			name := []rune(t.Blocks[b].Label)
			if len(name) > maxLabel {
				name = append(name[:maxLabel-1], '…')
			}
			d.Boxes = append(d.Boxes, boxes[b])
			d.Labels = append(d.Labels, label{left + boxWidth/2, boxes[b].Y + 17, string(name), "middle"})
		}
	}
	for _, from := range graph.Order() {
		for _, to := range graph.Succs(from) {
			class := "edge"
			if taken[[2]int{from, to}] {
				class = "edge ran"
			}
			d.Paths = append(d.Paths, path{edgeBetween(boxes[from], boxes[to]), class})
		}
	}
	return d
}

// rowsOf puts each block below all that lead forward to it.
func rowsOf(g *ir.Graph) (rows [][]int, widest int) {
	depth := make([]int, g.Len())
	for _, b := range g.Order() {
		if depth[b] == len(rows) {
			rows = append(rows, nil)
		}
		rows[depth[b]] = append(rows[depth[b]], b)
		widest = max(widest, len(rows[depth[b]]))
		for _, next := range g.Succs(b) {
			if !g.IsBackEdge(b, next) {
				depth[next] = max(depth[next], depth[b]+1)
			}
		}
	}
	return rows, widest
}

// pathTaken returns the style of each block that ran, and the edges that did.
func (t *Trace) pathTaken() (classes map[int]string, edges map[[2]int]bool) {
	classes, edges = map[int]string{}, map[[2]int]bool{}
	last, lastLine := -1, 0
	for _, s := range t.Steps {
		b := slices.IndexFunc(t.Blocks, func(b Block) bool { return b.First <= s.Line && s.Line <= b.Last })
		if b < 0 {
			continue
		}
		if s.Parts {
			classes[b] = "parts"
		} else if classes[b] == "" {
			classes[b] = "ran"
		}
		if b != last || s.Line <= lastLine {
			edges[[2]int{last, b}] = true
		}
		last, lastLine = b, s.Line
	}
	return classes, edges
}

// edgeBetween goes straight to the next row, round the left to a later one, and round the right to go back.
func edgeBetween(from, to box) string {
	switch middle := boxHeight / 2; {
	case to.Y <= from.Y:
		reach := max(from.X, to.X) + boxWidth + margin
		return fmt.Sprintf("M%d %d C%d %d %d %d %d %d", from.X+boxWidth, from.Y+middle+6, reach, from.Y+middle+12, reach, to.Y+middle-12, to.X+boxWidth, to.Y+middle-6)
	case to.Y > from.Y+boxHeight+rowGap:
		reach := min(from.X, to.X) - margin
		return fmt.Sprintf("M%d %d C%d %d %d %d %d %d", from.X, from.Y+middle, reach, from.Y+middle, reach, to.Y+middle, to.X, to.Y+middle)
	}
	return fmt.Sprintf("M%d %d L%d %d", from.X+boxWidth/2, from.Y+boxHeight, to.X+boxWidth/2, to.Y)
}

const (
	chartHeight, chartLeft = 110, 34
	eventWidth             = 36
)

// drawCounts draws each column of numbers in a timeline as a line of steps, or returns nil if it has none.
func drawCounts(t Table) *drawing {
	series, titles := t.numericColumns()
	if len(series) == 0 {
		return nil
	}
	all := slices.Concat(series...)
	low, high := min(slices.Min(all), 0), max(slices.Max(all), 1)
	y := func(count int) int {
		return 10 + int(float64(chartHeight)*(float64(high)-float64(count))/(float64(high)-float64(low)))
	}
	right := chartLeft + eventWidth*len(t.Rows)
	d := &drawing{Width: right + 190, Height: max(chartHeight+40, 18*len(series)+20)}
	for _, count := range slices.Compact([]int{low, 0, high}) {
		d.Paths = append(d.Paths, path{fmt.Sprintf("M%d %d H%d", chartLeft, y(count), right), "axis"})
		d.Labels = append(d.Labels, label{chartLeft - 8, y(count) + 4, strconv.Itoa(count), "end"})
	}
	for i, row := range t.Rows {
		if row.Marked {
			d.Boxes = append(d.Boxes, box{chartLeft + eventWidth*i, 2, eventWidth, chartHeight + 16, "band"})
		}
		d.Labels = append(d.Labels, label{chartLeft + eventWidth*i + eventWidth/2, chartHeight + 34, strconv.Itoa(i + 1), "middle"})
	}
	for n, counts := range series {
		data := fmt.Sprintf("M%d %d", chartLeft, y(counts[0]))
		for i, count := range counts {
			data += fmt.Sprintf(" V%d H%d", y(count), chartLeft+eventWidth*(i+1))
		}
		d.Paths = append(d.Paths, path{data + fmt.Sprintf(" M%d %d h24", right+14, 14+18*n), fmt.Sprintf("series s%d", n%4)})
		d.Labels = append(d.Labels, label{right + 44, 18 + 18*n, titles[n], ""})
	}
	return d
}

// numericColumns returns the columns of counts, whose cells start with a
// number. An empty cell repeats the one above it.
func (t Table) numericColumns() (series [][]int, titles []string) {
columns:
	for column := 1; column < len(t.Header); column++ {
		counts, last, filled := make([]int, len(t.Rows)), 0, false
		for i, row := range t.Rows {
			if column < len(row.Cells) && row.Cells[column] != "" {
				first, _, _ := strings.Cut(strings.Replace(row.Cells[column], "freed", "0", 1), " ")
				var err error
				if last, err = strconv.Atoi(first); err != nil {
					continue columns
				}
				filled = true
			}
			counts[i] = last
		}
		if filled && t.Header[column] != "line" {
			series, titles = append(series, counts), append(titles, t.Header[column])
		}
	}
	return series, titles
}
