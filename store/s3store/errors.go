package s3store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// The store's own findings, which are the only errors that callers may take as facts about an object.
var (
	errAbsent   = &finding{fs.ErrNotExist}
	errTaken    = &finding{fs.ErrExist}
	errTooShort = &finding{io.ErrUnexpectedEOF}
)

type finding struct{ error }

// failure is the error of a call. The SDK's is reduced to text: what it wraps must not make a cut
// connection pass for a short object, or a missing token file for a missing object.
func (b *bucket) failure(ctx context.Context, op, key string, err error) error {
	if err == nil {
		return nil
	}
	if found, ok := err.(*finding); ok {
		err = found.error
	} else if ctx.Err() != nil {
		err = ctx.Err()
	} else {
		err = errors.New(b.credentials.redact(b.explain(op, err)))
	}
	return &fs.PathError{Op: op, Path: b.url(key), Err: err}
}

func (b *bucket) explain(op string, err error) string {
	if missing, ok := errors.AsType[noCredentials](err); ok {
		return string(missing)
	}
	if response := responseOf(err); response != nil {
		actual, signed := response.Header.Get("X-Amz-Bucket-Region"), b.client.Options().Region
		if actual != "" && actual != signed && (status(err) == http.StatusMovedPermanently || status(err) == http.StatusBadRequest) {
			return fmt.Sprintf("the bucket is in region %s, not %s; set AWS_REGION=%[1]s", actual, signed)
		}
	}
	answer, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		if unsent, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
			return "no answer from the server: " + unsent.Err.Error()
		}
		return err.Error()
	}
	said := answer.ErrorCode() + ": " + strings.TrimSuffix(answer.ErrorMessage(), ".")
	switch answer.ErrorCode() {
	case "NoSuchBucket":
		return fmt.Sprintf("there is no bucket %q; Tarn does not create buckets", b.name)
	case "PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException":
		return fmt.Sprintf("the bucket may not be in region %s; set AWS_REGION (%s)", b.client.Options().Region, said)
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken", "InvalidTokenId":
		return fmt.Sprintf("the server refused the AWS credentials (%s)", said)
	case "AccessDenied", "Forbidden":
		return fmt.Sprintf("access denied; this needs %s (%s)", permissions[op], said)
	}
	return said
}

const (
	opRead   = "read"
	opList   = "list"
	opWrite  = "write"
	opDelete = "delete"
)

var permissions = map[string]string{
	opRead:   "s3:GetObject and s3:ListBucket",
	opList:   "s3:ListBucket",
	opWrite:  "s3:PutObject",
	opDelete: "s3:DeleteObject",
}

func responseOf(err error) *http.Response {
	if e, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && e.Response != nil {
		return e.Response.Response
	}
	return nil
}

// status returns the HTTP status behind an error, or 0.
func status(err error) int {
	if response := responseOf(err); response != nil {
		return response.StatusCode
	}
	return 0
}

// code returns S3's name for an error, or "".
func code(err error) string {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return answer.ErrorCode()
	}
	return ""
}

// credentials remembers what its source gave, since servers quote requests in their errors.
type credentials struct {
	source aws.CredentialsProvider
	latest atomic.Pointer[aws.Credentials]
}

type noCredentials string

func (e noCredentials) Error() string { return string(e) }

func (c *credentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	got, err := c.source.Retrieve(ctx)
	if errors.As(err, new(*processcreds.ProviderError)) {
		// The SDK's message can hold all that the process printed.
		return got, noCredentials("no AWS credentials: the profile's credential_process failed, or printed something else")
	} else if err != nil {
		return got, noCredentials(fmt.Sprintf("no AWS credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE (%v)", err))
	}
	c.latest.Store(&got)
	return got, nil
}

func (c *credentials) redact(text string) string {
	if latest := c.latest.Load(); latest != nil {
		for _, secret := range []string{latest.SessionToken, latest.SecretAccessKey, latest.AccessKeyID} {
			if len(secret) >= 8 { // a shorter one is a placeholder such as "test", and part of other words
				text = strings.ReplaceAll(text, secret, "[redacted]")
			}
		}
	}
	return text
}
