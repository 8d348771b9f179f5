package report

import (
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
	}
	sarifInvocation struct {
		Successful    bool          `json:"executionSuccessful"`
		Notifications []sarifResult `json:"toolExecutionNotifications,omitempty"`
	}
	sarifResult struct {
		Rule         Verdict            `json:"ruleId,omitempty"`
		Level        string             `json:"level"`
		Message      sarifText          `json:"message"`
		Locations    []sarifLocation    `json:"locations,omitempty"`
		Fingerprints map[string]string  `json:"partialFingerprints,omitempty"`
		Suppressions []sarifSuppression `json:"suppressions,omitempty"`
	}
	sarifSuppression struct {
		Kind string `json:"kind"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region sarifRegion `json:"region,omitzero"`
		} `json:"physicalLocation"`
	}
	sarifRegion struct {
		Line   int `json:"startLine"`
		Column int `json:"startColumn,omitempty"`
	}
)

// WriteSARIF writes what was not proved, for code scanning.
func WriteSARIF(w io.Writer, r *Report) error {
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}}
	run.Tool.Driver = sarifDriver{"assay", []sarifRule{
		{Refuted, sarifText{"The change has a counterexample"}},
		{Bounded, sarifText{"The change was checked only up to a bound"}},
		{Unknown, sarifText{"The change was neither proved nor refuted"}},
		{Unsupported, sarifText{"The function uses a construct that assay has no meaning for"}},
	}}
	invocation := sarifInvocation{Successful: len(r.Errors) == 0 && !r.Interrupted}
	for _, e := range r.Errors {
		invocation.Notifications = append(invocation.Notifications,
			sarifResult{Level: "error", Message: sarifMessage(Printable(e.Message)), Locations: sarifLocations(e.Location)})
	}
	run.Invocations = []sarifInvocation{invocation}
	for i := range r.Results {
		if r.Results[i].Verdict != Proved {
			run.Results = append(run.Results, sarifResultOf(&r.Results[i]))
		}
	}
	return EncodeJSON(w, sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

func sarifResultOf(r *Result) sarifResult {
	identity := sha256.Sum256(fmt.Appendf(nil, "%q%q%q", r.File, r.Function, r.Pass))
	out := sarifResult{
		Rule: r.Verdict, Level: "note", Message: sarifMessage(r.explanation()), Locations: sarifLocations(r.Location),
		Fingerprints: map[string]string{"function/v1": fmt.Sprintf("%x", identity[:16])},
	}
	if r.Verdict == Refuted {
		out.Level = "error"
	} else if r.Fails {
		out.Level = "warning"
	}
	if r.Known {
		out.Suppressions = []sarifSuppression{{"external"}}
	}
	return out
}

// sarifMessage keeps users' text from being read as a link or a placeholder.
func sarifMessage(text string) sarifText {
	return sarifText{strings.NewReplacer("](", `\](`, "{", "{{", "}", "}}").Replace(text)}
}

func sarifLocations(l Location) []sarifLocation {
	if l.File == "" {
		return nil
	}
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(l.File))}
	if filepath.IsAbs(l.File) {
		uri.Scheme = "file"
	}
	var out sarifLocation
	out.Physical.Artifact.URI, out.Physical.Region = uri.String(), sarifRegion{l.Line, l.Column}
	return []sarifLocation{out}
}

// explanation is a result in plain text, without its place and verdict.
func (r *Result) explanation() string {
	return strings.TrimSpace(Printable(r.Title()+": "+r.Reason) + "\n" + Text{}.Details(r))
}
