package checkpoint

import (
	"strings"
	"testing"
)

func TestCloudStorageWithoutItsImportSaysWhatToAdd(t *testing.T) {
	if open, ok := openers.LoadAndDelete("gs"); ok { // other tests link it in
		defer openers.Store("gs", open)
	}
	if _, err := Open(t.Context(), "gs://bucket"); err == nil || !strings.Contains(err.Error(), `baton/checkpoint/gcs"`) {
		t.Error(err)
	}
}
