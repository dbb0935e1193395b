package search

import "os"

// list returns the entries of a folder, whose paths start with prefix.
func (descriptor) list(prefix string, _ []byte) (entries []file, err error) {
	found, err := os.ReadDir(prefix)
	for _, entry := range found {
		entries = append(entries, file{prefix + entry.Name(), entry.Type()})
	}
	return entries, err
}
