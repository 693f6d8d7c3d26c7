package gcstest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"path"
	"testing"
	"time"

	"cloud.google.com/go/storage"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/baton/baton/internal/testkit/must"
)

// GRPCClient returns a client that reaches the server by gRPC, which the fake does not speak: each call is
// passed on by HTTP. It sets a variable of the environment, which keeps the client from looking for credentials.
func (s *Server) GRPCClient(t testing.TB) *storage.Client {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.OK(t, err)
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		return asStatus(serveCall(stream, s.Client))
	}))
	go func() { _ = server.Serve(listener) }() // it ends with Stop
	t.Cleanup(server.Stop)

	t.Setenv("STORAGE_EMULATOR_HOST_GRPC", listener.Addr().String())
	client, err := storage.NewGRPCClient(context.Background())
	must.OK(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

// A request has the fields of all the calls, as in their JSON. The client keeps their Go types private.
type request struct {
	Bucket, Object, Parent, Prefix string
	Generation, ReadOffset         int64  `json:",string"`
	IfGenerationMatch              *int64 `json:",string"`
	Versions, FinishWrite          bool

	Resource, Destination object
	WriteObjectSpec       *request
	ChecksummedData       struct{ Content []byte }
	SourceObjects         []object

	SourceObject, DestinationName string
	SourceGeneration              int64 `json:",string"`
}

type object struct {
	Name            string            `json:"name"`
	Bucket          string            `json:"bucket"`
	Generation      int64             `json:"generation,string"`
	Size            int64             `json:"size,string"`
	StorageClass    string            `json:"storageClass"`
	ContentEncoding string            `json:"contentEncoding"`
	Metadata        map[string]string `json:"metadata"`
	Finalized       time.Time         `json:"finalizeTime"`
	Checksums       struct {
		CRC32C uint32 `json:"crc32c"`
	} `json:"checksums"`
}

func objectOf(attrs *storage.ObjectAttrs) object {
	o := object{
		Name: attrs.Name, Bucket: "projects/_/buckets/" + attrs.Bucket, Generation: attrs.Generation, Size: attrs.Size,
		StorageClass: attrs.StorageClass, ContentEncoding: attrs.ContentEncoding, Metadata: attrs.Metadata, Finalized: attrs.Updated,
	}
	o.Checksums.CRC32C = attrs.CRC32C
	return o
}

func (o object) attrs() storage.ObjectAttrs {
	return storage.ObjectAttrs{Name: o.Name, StorageClass: o.StorageClass, ContentEncoding: o.ContentEncoding, Metadata: o.Metadata}
}

type reply = map[string]any

// A call is one of the service's methods in progress.
type call struct {
	stream grpc.ServerStream
	method protoreflect.MethodDescriptor
	client *storage.Client
}

func serveCall(stream grpc.ServerStream, client *storage.Client) error {
	fullName, _ := grpc.MethodFromServerStream(stream)
	name := path.Base(fullName)
	method, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName("google.storage.v2.Storage." + name))
	if err != nil {
		return err
	}
	c := call{stream, method.(protoreflect.MethodDescriptor), client}
	serve := map[string]func(context.Context, request) (any, error){
		"GetObject": c.get, "ReadObject": c.read, "ListObjects": c.list, "DeleteObject": c.delete,
		"BidiWriteObject": c.write, "ComposeObject": c.compose, "RewriteObject": c.rewrite,
	}[name]
	if serve == nil {
		return status.Error(codes.Unimplemented, name)
	}
	r, err := c.receive()
	if err != nil {
		return err
	}
	answer, err := serve(stream.Context(), r)
	if err != nil {
		return err
	}
	text, err := json.Marshal(answer)
	message := newMessage(c.method.Output())
	if err := errors.Join(err, protojson.Unmarshal(text, message)); err != nil {
		return err
	}
	return stream.SendMsg(message)
}

func newMessage(of protoreflect.MessageDescriptor) proto.Message {
	return must.Get(protoregistry.GlobalTypes.FindMessageByName(of.FullName())).New().Interface()
}

func (c call) receive() (r request, _ error) {
	message := newMessage(c.method.Input())
	if err := c.stream.RecvMsg(message); err != nil {
		return r, err
	}
	if mask := c.method.Input().Fields().ByName("read_mask"); mask != nil {
		message.ProtoReflect().Clear(mask) // its "*" has no JSON
	}
	text, err := protojson.Marshal(message)
	if err != nil {
		return r, err
	}
	return r, json.Unmarshal(text, &r)
}

func (c call) source(bucket, name string, generation int64) *storage.ObjectHandle {
	handle := c.client.Bucket(path.Base(bucket)).Object(name).Retryer(storage.WithPolicy(storage.RetryNever))
	if generation != 0 {
		return handle.Generation(generation)
	}
	return handle
}

func (c call) target(bucket, name string, ifGeneration *int64) *storage.ObjectHandle {
	if ifGeneration == nil {
		return c.source(bucket, name, 0)
	}
	return c.source(bucket, name, 0).If(storage.Conditions{GenerationMatch: *ifGeneration, DoesNotExist: *ifGeneration == 0})
}

func (c call) get(ctx context.Context, r request) (any, error) {
	attrs, err := c.source(r.Bucket, r.Object, r.Generation).Attrs(ctx)
	if err != nil {
		return nil, err
	}
	return objectOf(attrs), nil
}

func (c call) read(ctx context.Context, r request) (any, error) {
	metadata, err := c.get(ctx, r)
	if err != nil {
		return nil, err
	}
	reader, err := c.source(r.Bucket, r.Object, r.Generation).ReadCompressed(true).NewReader(ctx)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	content, err := io.ReadAll(reader)
	if r.ReadOffset > int64(len(content)) {
		return nil, status.Error(codes.OutOfRange, "the offset is past the end")
	}
	if r.ReadOffset == int64(len(content)) {
		return reply{"metadata": metadata}, err
	}
	return reply{"metadata": metadata, "checksummedData": reply{"content": content[r.ReadOffset:]}}, err
}

func (c call) list(ctx context.Context, r request) (any, error) {
	var objects []object
	listing := c.client.Bucket(path.Base(r.Parent)).Objects(ctx, &storage.Query{Prefix: r.Prefix, Versions: r.Versions})
	for {
		attrs, err := listing.Next()
		if errors.Is(err, iterator.Done) {
			return reply{"objects": objects}, nil
		}
		if err != nil {
			return nil, err
		}
		objects = append(objects, objectOf(attrs))
	}
}

func (c call) delete(ctx context.Context, r request) (any, error) {
	return reply{}, c.source(r.Bucket, r.Object, r.Generation).Delete(ctx)
}

func (c call) write(ctx context.Context, r request) (any, error) {
	spec, content := r.WriteObjectSpec, r.ChecksummedData.Content
	for !r.FinishWrite {
		var err error
		r, err = c.receive()
		if err != nil {
			return nil, err
		}
		content = append(content, r.ChecksummedData.Content...)
	}
	w := c.target(spec.Resource.Bucket, spec.Resource.Name, spec.IfGenerationMatch).NewWriter(ctx)
	w.ObjectAttrs, w.ChunkSize = spec.Resource.attrs(), 0
	_, _ = w.Write(content) // Close has its error
	if err := w.Close(); err != nil {
		return nil, err
	}
	return reply{"resource": objectOf(w.Attrs())}, nil
}

func (c call) compose(ctx context.Context, r request) (any, error) {
	var sources []*storage.ObjectHandle
	for _, source := range r.SourceObjects {
		sources = append(sources, c.source(r.Destination.Bucket, source.Name, source.Generation))
	}
	composer := c.target(r.Destination.Bucket, r.Destination.Name, r.IfGenerationMatch).ComposerFrom(sources...)
	composer.ObjectAttrs = r.Destination.attrs()
	attrs, err := composer.Run(ctx)
	if err != nil {
		return nil, err
	}
	return objectOf(attrs), nil
}

func (c call) rewrite(ctx context.Context, r request) (any, error) {
	copier := c.target(BucketName, r.DestinationName, r.IfGenerationMatch).CopierFrom(c.source(BucketName, r.SourceObject, r.SourceGeneration))
	copier.ObjectAttrs = r.Destination.attrs()
	attrs, err := copier.Run(ctx)
	if err != nil {
		return nil, err
	}
	return reply{"done": true, "resource": objectOf(attrs)}, nil
}

func asStatus(err error) error {
	apiErr, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return err
	}
	code, ok := map[int]codes.Code{
		http.StatusBadRequest: codes.InvalidArgument, http.StatusUnauthorized: codes.Unauthenticated, http.StatusForbidden: codes.PermissionDenied,
		http.StatusNotFound: codes.NotFound, http.StatusPreconditionFailed: codes.FailedPrecondition,
	}[apiErr.Code]
	if !ok {
		code = codes.Unavailable
	}
	return status.Error(code, apiErr.Message)
}
