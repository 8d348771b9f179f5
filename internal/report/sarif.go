package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strings"
)

// The part of SARIF 2.1.0 that assay writes. The library for it would link in
// the network stack, and with that the C library.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		ColumnKind  string            `json:"columnKind"`
		Results     []sarifResult     `json:"results"`
	}
	sarifDriver struct {
		Name  string      `json:"name"`
		Rules []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID          Verdict   `json:"id"`
		Description sarifText `json:"shortDescription"`
		Full        sarifText `json:"fullDescription"`
		Help        sarifText `json:"help"`
	}
	sarifInvocation struct {
		Successful    bool          `json:"executionSuccessful"`
		Notifications []sarifResult `json:"toolExecutionNotifications,omitempty"`
	}
	sarifResult struct {
		Rule         Verdict           `json:"ruleId,omitempty"`
		Level        string            `json:"level"`
		Message      sarifText         `json:"message"`
		Locations    []sarifLocation   `json:"locations,omitempty"`
		Fingerprints map[string]string `json:"partialFingerprints,omitempty"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region sarifRegion `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifRegion struct {
		Line   int `json:"startLine"`
		Column int `json:"startColumn,omitempty"`
	}
)

func sarifRules() []sarifRule {
	rule := func(id Verdict, short, full, help string) sarifRule {
		return sarifRule{id, sarifText{short}, sarifText{full}, sarifText{help}}
	}
	return []sarifRule{
		rule(Refuted, "The change has a counterexample",
			"The code after the change can do something that the code before it cannot.", "Follow the two runs in the message, or shrink the pair with assay reduce."),
		rule(Bounded, "The change was checked only up to a bound",
			"There is no counterexample within the stated bound, but no proof beyond it.", "Follow the hint in the message, or record the result in a baseline."),
		rule(Unknown, "The change was neither proved nor refuted",
			"Time or memory ran out, or an approximation got in the way.", "Follow the hint in the message, or record the result in a baseline."),
		rule(Unsupported, "The function uses a construct that assay has no meaning for",
			"The function was not compared, because of the construct that the message names.", "Record the result in a baseline."),
		rule(NotChecked, "Something was not checked",
			"A file, a function or a step of the compiler has no result.", "Ask for less with --func or --pass, or record it in a baseline."),
	}
}

// WriteSARIF writes what was not proved, for code scanning. GitHub opens an alert for every result, even
// for one that is marked as suppressed. So what the baseline knows, or --allow accepts, is a notification, and no result.
func WriteSARIF(w io.Writer, r *Report) error {
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}}
	run.Tool.Driver = sarifDriver{"assay", sarifRules()}
	invocation := sarifInvocation{Successful: len(r.Errors) == 0 && !r.Interrupted}
	notify := func(level, message string, at Location) {
		invocation.Notifications = append(invocation.Notifications, sarifResult{Level: level, Message: sarifMessage(message), Locations: sarifLocations(at)})
	}
	seen := map[string]int{}
	add := func(rule Verdict, level, message string, at Location, subject ...string) {
		identity := fmt.Sprintf("%q", subject)
		digest := sha256.Sum256([]byte(identity))
		seen[identity]++
		run.Results = append(run.Results, sarifResult{
			Rule: rule, Level: level, Message: sarifMessage(message), Locations: sarifLocations(at),
			Fingerprints: map[string]string{"function/v2": fmt.Sprintf("%x:%d", digest[:16], seen[identity])},
		})
	}
	for _, e := range r.Errors {
		notify("error", Printable(e.Message), e.Location)
	}
	if r.Interrupted {
		notify("error", interruptedNotice, Location{})
	}
	for i := range r.Results {
		switch result := &r.Results[i]; {
		case result.Known:
			notify("note", Printable("known from the baseline: "+string(result.Verdict)+": "+result.Title()), result.Location)
		case result.Allowed:
			notify("note", Printable(result.IssueRemark()+": "+result.Title())+"\n"+result.issueNotes(), result.Location)
		case result.Verdict != Proved:
			at := cmp.Or(result.Location, Location{File: result.File})
			add(result.Verdict, result.sarifLevel(), result.explanation(), at, result.File, result.Function, result.Pass)
		}
	}
	for _, gap := range r.Gaps() {
		message := gap.Title() + "\n" + gap.Names(0)
		if gap.Fails() {
			add(NotChecked, "warning", message, Location{File: gap.Items[0].File}, gap.Reason)
		} else {
			notify("note", message, Location{})
		}
	}
	run.Invocations = []sarifInvocation{invocation}
	return EncodeJSON(w, sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

func (r *Result) sarifLevel() string {
	switch {
	case r.Verdict == Refuted:
		return "error"
	case r.Fails:
		return "warning"
	}
	return "note"
}

// sarifMessage keeps users' text from being read as a link or a placeholder.
func sarifMessage(text string) sarifText {
	return sarifText{strings.NewReplacer("](", `\](`, "{", "{{", "}", "}}").Replace(text)}
}

// sarifLocations gives every place a line, without which GitHub shows no alert.
func sarifLocations(l Location) []sarifLocation {
	path := l.File
	switch path {
	case "":
		return nil
	case StandardInput, "-":
		path = "/dev/stdin"
	}
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(inWorkspace(path)))}
	if filepath.IsAbs(uri.Path) {
		uri.Scheme = "file"
	}
	var out sarifLocation
	out.Physical.Artifact.URI, out.Physical.Region = uri.String(), sarifRegion{max(l.Line, 1), l.Column}
	return []sarifLocation{out}
}

// explanation is a result in plain text, without its place and verdict.
func (r *Result) explanation() string {
	return strings.TrimSpace(Printable(r.Title()+": "+r.Reason) + "\n" + Text{}.Details(r))
}
