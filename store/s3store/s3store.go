// Package s3store keeps a warehouse in Amazon S3, or in a server that speaks its protocol.
//
// Writing needs a server that honours If-None-Match. The first write tests that, and a server that
// fails is refused with an error that matches tarn.ErrUnsupported.
package s3store

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/store"
)

// Options say how to reach the bucket. The zero value takes everything from the environment. [Open]
// copies them, and keeps what Config points to, such as its credentials and HTTP client.
type Options struct {
	// Config holds the credentials, region and retry policy. The default is the AWS SDK's: its
	// environment variables, shared files and credential chain. The region defaults to us-east-1.
	Config *aws.Config

	// Endpoint is the URL of a server other than Amazon's. It overrides any in Config.
	Endpoint string

	// PathStyle puts the bucket in the URL's path, not in its host name. The default is true with
	// a custom endpoint, and false without.
	PathStyle *bool
}

// Open returns the store at "s3://bucket/prefix" or "s3a://bucket/prefix". The prefix is optional,
// and is taken literally, with no percent-decoding. Open sends no request to S3. Goroutines may
// share the store, and it needs no closing.
func Open(ctx context.Context, location string, opts *Options) (store.Store, error) {
	name, prefix, err := parseLocation(location)
	if err != nil {
		return nil, err
	}
	opts = cmp.Or(opts, &Options{})
	cfg := opts.Config
	if cfg == nil {
		loaded, err := config.LoadDefaultConfig(ctx)
		if err != nil {
			return nil, fmt.Errorf("load the AWS configuration: %v", err)
		}
		cfg = &loaded
	}
	b := &bucket{name: name, prefix: prefix, probing: make(chan struct{}, 1), sending: make(chan struct{}, partsInFlight)}
	b.client = s3.NewFromConfig(*cfg, func(o *s3.Options) { b.configure(o, cfg, opts) })
	if err := checkEndpoint(b.client.Options().BaseEndpoint); err != nil {
		return nil, err
	}
	b.retryer = b.client.Options().Retryer
	return b, nil
}

type bucket struct {
	client      *s3.Client
	retryer     aws.Retryer
	credentials credentials
	name        string
	prefix      string // empty, or ending in a slash

	reached atomic.Bool // the bucket is known to exist
	markers sync.Map    // keys of the directory markers that listings have met

	probing chan struct{} // a lock over probed and refusal that a context can give up on
	probed  bool
	refusal error

	sending chan struct{} // a token for each part on its way
}

func (b *bucket) configure(o *s3.Options, cfg *aws.Config, opts *Options) {
	o.Region = cmp.Or(o.Region, "us-east-1")
	if opts.Endpoint != "" {
		o.BaseEndpoint = aws.String(opts.Endpoint)
	}
	o.UsePathStyle = *cmp.Or(opts.PathStyle, aws.Bool(o.BaseEndpoint != nil))
	// Many servers cannot parse the SDK's trailing checksums. Bodies carry Content-MD5 instead.
	o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	o.ClientLogMode, o.Logger = 0, logging.Nop{} // the SDK's request log holds session tokens, and its warnings go to stderr
	if cfg.Retryer == nil {
		o.Retryer = newRetryer()
	}
	o.Retryer = retryingCutErrors{o.Retryer}
	if client, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
		o.HTTPClient = client.WithTransportOptions(tune)
	}
	if o.Credentials != nil && !aws.IsCredentialsProvider(o.Credentials, aws.AnonymousCredentials{}) {
		b.credentials.source, o.Credentials = o.Credentials, &b.credentials
	}
}

var bucketName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// parseLocation never quotes what it refuses, since people put keys in URLs.
func parseLocation(location string) (bucket, prefix string, err error) {
	scheme, rest, _ := strings.Cut(location, "://")
	bucket, prefix, _ = strings.Cut(rest, "/")
	prefix = strings.TrimSuffix(prefix, "/")
	switch scheme = strings.ToLower(scheme); {
	case strings.ContainsAny(bucket, ":@"), strings.Contains(rest, "?"):
		err = errs.New(errs.Invalid, "an S3 location takes no credentials, port or query; set AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL")
	case scheme != "s3" && scheme != "s3a", !bucketName.MatchString(bucket):
		err = errs.New(errs.Invalid, "an S3 location has the form s3://bucket/prefix")
	case prefix == "":
	case prefix == "." || !fs.ValidPath(prefix):
		err = errs.New(errs.Invalid, `the prefix of an S3 location must be UTF-8, with no empty, "." or ".." element`)
	default:
		prefix += "/"
	}
	return bucket, prefix, err
}

func checkEndpoint(endpoint *string) error {
	if endpoint == nil {
		return nil
	}
	u, err := url.Parse(*endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(*endpoint, "@?#") {
		return errs.New(errs.Invalid, "the S3 endpoint must have the form https://host[:port], with no credentials or query")
	}
	return nil
}

// key returns the key of an object, or why a call about it must not start.
func (b *bucket) key(ctx context.Context, op, name string) (string, error) {
	if name == "." || !fs.ValidPath(name) {
		return "", &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	return b.prefix + name, ctx.Err()
}

func (b *bucket) URL() string { return strings.TrimSuffix(b.url(b.prefix), "/") }

func (b *bucket) url(key string) string { return "s3://" + b.name + "/" + key }
