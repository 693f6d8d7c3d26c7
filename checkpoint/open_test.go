package checkpoint

import (
	"strings"
	"testing"
)

func TestCloudStorageWithoutItsImportSaysWhatToAdd(t *testing.T) {
	if _, err := Open(t.Context(), "gs://bucket"); err == nil || !strings.Contains(err.Error(), `baton/checkpoint/gcs"`) {
		t.Error(err)
	}
}
