package llvm

// Signatures returns the codes of the first signature of each intrinsic that has a row.
func Signatures() map[string][]string {
	codes := map[string][]string{}
	for name, row := range knownIntrinsics() {
		codes[name] = row.signatures[0]
	}
	return codes
}
