package report

import (
	"encoding/xml"
	"fmt"
	"io"
)

type (
	junitSuites struct {
		XMLName xml.Name `xml:"testsuites"`
		Name    string   `xml:"name,attr"`
		junitCounts
		Suites []*junitSuite `xml:"testsuite"`
	}
	junitSuite struct {
		Name string `xml:"name,attr"`
		junitCounts
		Cases []junitCase `xml:"testcase"`
	}
	junitCounts struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Errors   int `xml:"errors,attr"`
		Skipped  int `xml:"skipped,attr"`
	}
	junitCase struct {
		Name    string        `xml:"name,attr"`
		Class   string        `xml:"classname,attr"`
		Seconds string        `xml:"time,attr,omitempty"`
		Failure *junitProblem `xml:"failure"`
		Error   *junitProblem `xml:"error"`
		Skipped *junitProblem `xml:"skipped"`
	}
	junitProblem struct {
		Message string `xml:"message,attr"`
		Details string `xml:",chardata"`
	}
)

func (n *junitCounts) count(c junitCase) {
	switch n.Tests++; {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}

// WriteJUnit writes a suite for each file and a test for each function, and one for each
// reason why something was not checked. What was not proved, but does not fail the run, counts as skipped.
func WriteJUnit(w io.Writer, r *Report) error {
	all, byName := junitSuites{Name: "assay"}, map[string]*junitSuite{}
	// GitLab shows only the first of two cases with the same name, so a later one gets a number.
	taken, repeats := map[[2]string]bool{}, map[[2]string]int{}
	add := func(c junitCase) {
		for plain := [2]string{c.Class, c.Name}; taken[[2]string{c.Class, c.Name}]; {
			repeats[plain]++
			c.Name = fmt.Sprintf("%s (%d)", plain[1], repeats[plain]+1)
		}
		taken[[2]string{c.Class, c.Name}] = true
		if byName[c.Class] == nil {
			byName[c.Class] = &junitSuite{Name: c.Class}
			all.Suites = append(all.Suites, byName[c.Class])
		}
		suite := byName[c.Class]
		suite.Cases = append(suite.Cases, c)
		suite.count(c)
		all.count(c)
	}
	for i := range r.Results {
		add(junitCaseOf(&r.Results[i]))
	}
	for _, gap := range r.Gaps() {
		c, problem := junitCase{Name: "not checked: " + Printable(gap.Reason), Class: "assay"}, &junitProblem{gap.Title(), gap.Names(0)}
		if gap.Fails() {
			c.Failure = problem
		} else {
			c.Skipped = problem
		}
		add(c)
	}
	for _, e := range r.Errors {
		add(junitCase{Name: Printable(e.Message), Class: "assay", Error: &junitProblem{Printable(e.Message), e.Text()}})
	}
	if r.Interrupted {
		add(junitCase{Name: "the whole run", Class: "assay", Error: &junitProblem{Message: "interrupted"}})
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}

func junitCaseOf(r *Result) junitCase {
	c := junitCase{Name: Printable(r.Title()), Class: Printable(r.File), Seconds: fmt.Sprintf("%.3f", r.Seconds)}
	problem := &junitProblem{Printable(string(r.Verdict) + ": " + r.Reason), Text{}.Result(r)}
	if r.KnownIssue != "" {
		problem.Message += " (" + r.IssueRemark() + ")"
		problem.Details = Text{Verbose: r.Allowed}.Result(r)
	}
	if r.Fails {
		c.Failure = problem
	} else if r.Verdict != Proved {
		c.Skipped = problem
	}
	return c
}
