package driver

// IsKnown reports whether the command names a tool whose steps can be read.
func (c Compiler) IsKnown() bool {
	_, _, err := c.identify()
	return err == nil
}
