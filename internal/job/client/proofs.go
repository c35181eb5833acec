package client

import (
	"context"
	"mime/multipart"
	"path/filepath"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/triage"
)

// Proof is a stored proof and the URL of its page.
type Proof struct {
	triage.StoredProof
	URL string `json:"url"`
}

// UploadProof sends the folder that is the upload's one path, and returns the proof as the server judged it.
func (c *Client) UploadProof(ctx context.Context, upload Upload) (Proof, error) {
	var proof Proof
	err := c.post(ctx, "/proofs", upload, &proof)
	if err == nil && (proof.ID == 0 || proof.After.Commit == "") {
		err = c.notRacedesk()
	}
	return proof, err
}

func writeProof(form *multipart.Writer, dir string) error {
	for field, name := range map[string]string{
		evidence.ProofField: evidence.ProofFile,
		evidence.BeforeDir:  filepath.Join(evidence.BeforeDir, evidence.LogFile),
		evidence.AfterDir:   filepath.Join(evidence.AfterDir, evidence.LogFile),
	} {
		part, err := form.CreateFormFile(field, filepath.Base(name))
		if err != nil {
			return err
		}
		if err := writeFile(part, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return form.Close()
}
