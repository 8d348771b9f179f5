package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay-tv/assay"
)

// choice is a flag that takes one of some words, and stores its index.
type choice[T ~uint8] struct {
	value *T
	words []string
}

func choiceFlag[T ~uint8](cmd *cobra.Command, value *T, name, usage string, words ...string) {
	cmd.Flags().Var(choice[T]{value, words}, name, usage)
	cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

func (c choice[T]) String() string { return c.words[*c.value] }
func (c choice[T]) Type() string   { return strings.Join(c.words, "|") }

func (c choice[T]) Set(word string) error {
	i := slices.Index(c.words, word)
	if i < 0 {
		return fmt.Errorf("want one of %s", strings.Join(c.words, ", "))
	}
	*c.value = T(i)
	return nil
}

// lifetimesValue sets the two options that say how early a SIL pass may end a lifetime.
type lifetimesValue struct{ options *assay.Options }

func lifetimesFlag(cmd *cobra.Command, o *assay.Options) {
	value := lifetimesValue{o}
	cmd.Flags().Var(value, "lifetimes", "which lifetimes a SIL pass must keep; auto is unknown where the two others disagree")
	cmd.RegisterFlagCompletionFunc("lifetimes", cobra.FixedCompletions(strings.Split(value.Type(), "|"), cobra.ShellCompDirectiveNoFileComp))
}

func (v lifetimesValue) Type() string { return "auto|lexical|all" }

func (v lifetimesValue) String() string {
	switch {
	case v.options.Lifetimes == assay.AllLifetimes:
		return "all"
	case v.options.AllowEarlyDeinit:
		return "lexical"
	}
	return "auto"
}

func (v lifetimesValue) Set(word string) error {
	switch word {
	case "auto", "lexical":
		v.options.Lifetimes = assay.LexicalLifetimes
	case "all":
		v.options.Lifetimes = assay.AllLifetimes
	default:
		return errors.New("want one of auto, lexical, all")
	}
	v.options.AllowEarlyDeinit = word == "lexical"
	return nil
}

// timeValue is a positive duration. A bare number counts seconds.
type timeValue time.Duration

func (v *timeValue) String() string { return time.Duration(*v).String() }
func (v *timeValue) Type() string   { return "duration" }

func (v *timeValue) Set(text string) error {
	d, err := time.ParseDuration(text)
	if err != nil {
		d, err = time.ParseDuration(text + "s")
	}
	if err != nil || d <= 0 {
		return errors.New("want a time such as 10s, 500ms or 2m")
	}
	*v = timeValue(d)
	return nil
}

// memoryValue is a size in MiB, which is also what a bare number counts.
type memoryValue int

func (v *memoryValue) String() string { return fmt.Sprintf("%dM", int(*v)) }
func (v *memoryValue) Type() string   { return "size" }

func (v *memoryValue) Set(text string) error {
	text = strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(text), "B"), "I")
	number, inGiB := strings.CutSuffix(text, "G")
	if !inGiB {
		number = strings.TrimSuffix(text, "M")
	}
	n, err := strconv.ParseInt(number, 10, 24)
	if err != nil || n <= 0 {
		return errors.New("want a size such as 512M or 8G")
	}
	if inGiB {
		n <<= 10
	}
	*v = memoryValue(n)
	return nil
}
