package report_test

import (
	"bytes"
	"context"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/assay-tv/assay/internal/report"
	"github.com/assay-tv/assay/internal/testtool"
)

const hostile = `</code><script>document.title="run"</script><img src=x>"'|` + "\n"

func sample() *report.Report {
	trace := report.Trace{
		Function: hostile, FirstLine: 1, Code: "header\nbranch\nleft\nright " + hostile, Outcome: hostile,
		Steps: []report.Step{{Line: 2, Text: "branch"}, {Line: 4, Text: hostile, Value: hostile, Parts: true}},
		Blocks: []report.Block{
			{Label: "entry", First: 2, Last: 2, Succs: []int{1, 2}},
			{Label: "left", First: 3, Last: 3, Succs: []int{0}},
			{Label: "<img src=x>", First: 4, Last: 4},
		},
	}
	other := trace
	other.Code = "header\nbranch\nchanged\nright " + hostile
	c := &report.Counterexample{Source: trace, Target: other, Inputs: []report.Binding{{Name: hostile, Value: hostile}}}
	for _, kind := range []report.TableKind{report.TimelineTable, report.LaneTable, report.RouteTable, report.MemoryTable} {
		c.Tables = append(c.Tables, report.Table{Kind: kind, Title: hostile, Header: []string{"what", hostile},
			Rows: []report.Row{{Cells: []string{hostile, "1"}}, {Cells: []string{"b", "0"}, Marked: true}, {}}})
	}
	return &report.Report{Results: []report.Result{
		{Function: "first", Verdict: report.Proved, Pass: "gvn"},
		{Function: "second", Verdict: report.Proved, Pass: hostile},
		{Function: hostile, Verdict: report.Refuted, Pass: hostile, Reason: hostile, Counterexample: c},
	}}
}

// visit uses the filters as a reader would, and notes what it sees.
const visit = `<script>
const seen = [], count = query => document.querySelectorAll(query).length;
const look = () => seen.push([...document.querySelectorAll(".result")].filter(r => r.offsetHeight).map(r => r.dataset.verdict[0]).join(""));
const change = (id, set) => { const e = document.getElementById(id); set(e); e.dispatchEvent(new Event("input", {bubbles: true})); look(); };
look();
document.querySelector("[value=proved]").click(); look();
document.querySelector("[value=proved]").click();
change("pass", e => e.selectedIndex = 1);
change("search", e => e.value = "SECOND");
seen.push(document.title, ...["img", ".edge", ".edge.ran", "rect.parts", ".series", ".lanes .marked", ".route li", ".diff .added"].map(count));
seen.push(getComputedStyle(document.body).backgroundColor);
document.body.textContent = "SEEN " + seen.join("; ") + " END";
</script>`

func TestPageInABrowser(t *testing.T) {
	chromium := testtool.Path(t, "chromium")
	var page bytes.Buffer
	if err := report.WriteHTML(&page, sample()); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "page.html")
	if err := os.WriteFile(path, append(page.Bytes(), visit...), 0o666); err != nil {
		t.Fatal(err)
	}
	for scheme, background := range map[string]string{"1": "rgb(245, 246, 248)", "0": "rgb(16, 19, 23)"} {
		args := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
			"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
			"--user-data-dir=" + t.TempDir(), "--blink-settings=preferredColorScheme=" + scheme}
		if os.Geteuid() == 0 {
			args = append(args, "--no-sandbox") // Chromium does not start as root without it
		}
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		dom, err := exec.CommandContext(ctx, chromium, append(args, "--dump-dom", "file://"+path)...).Output()
		if cancel(); err != nil {
			t.Fatal(err)
		}
		got := html.UnescapeString(string(regexp.MustCompile(`SEEN .* END`).Find(dom)))
		if want := "SEEN rpp; r; rp; p; assay: 2 proved, 1 refuted; 0; 6; 2; 2; 1; 2; 3; 1; " + background + " END"; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
