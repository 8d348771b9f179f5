package report

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/assay-tv/assay/internal/text"
)

// ExactNames keeps the bytes of names that are not UTF-8, which a JSON string cannot hold.
type ExactNames struct {
	FileHex     string `json:"file_hex,omitempty"`
	FunctionHex string `json:"function_hex,omitempty"`
}

// ExactNamesOf returns what must be written beside the names of a file and a function.
func ExactNamesOf(file, function string) ExactNames {
	spell := func(name string) string {
		if utf8.ValidString(name) {
			return ""
		}
		return hex.EncodeToString([]byte(name))
	}
	return ExactNames{spell(file), spell(function)}
}

// Restore puts the bytes back into names that were read from JSON.
func (n ExactNames) Restore(file, function *string) {
	for name, digits := range map[*string]string{file: n.FileHex, function: n.FunctionHex} {
		if exact, err := hex.DecodeString(digits); err == nil && digits != "" {
			*name = string(exact)
		}
	}
}

// WriteJSON writes the report as one JSON object.
func WriteJSON(w io.Writer, r *Report) error {
	whole := *r
	whole.Version, whole.Functions = Version, r.CountFunctions()
	whole.Results, whole.Unchecked = append([]Result{}, r.Results...), slices.Clone(r.Unchecked)
	for i, result := range whole.Results {
		whole.Results[i].ExactNames = ExactNamesOf(result.File, result.Function)
	}
	for i, u := range whole.Unchecked {
		whole.Unchecked[i].ExactNames = ExactNamesOf(u.File, u.Function)
	}
	return EncodeJSON(w, whole)
}

// ReadJSON reads what WriteJSON wrote.
func ReadJSON(in io.Reader) (*Report, error) {
	data, err := io.ReadAll(text.NewReader(in))
	if err != nil {
		return nil, err
	}
	var r Report
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, err
	}
	if r.Version != Version || r.Results == nil {
		return nil, fmt.Errorf("it has no results of version %d", Version)
	}
	for i := range r.Results {
		result := &r.Results[i]
		if !slices.Contains(Verdicts(), result.Verdict) {
			return nil, fmt.Errorf("%q is no verdict", result.Verdict)
		}
		result.Restore(&result.File, &result.Function)
	}
	for i := range r.Unchecked {
		u := &r.Unchecked[i]
		u.Restore(&u.File, &u.Function)
	}
	return &r, nil
}

// EncodeJSON writes a value as indented JSON.
func EncodeJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
