// Package backend is what application pods serve: HTTP/1.1, h2c, TLS, gRPC and WebSockets,
// all echoing the request and naming who answered.
package backend

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/coder/websocket"
)

// Every answer, a WebSocket handshake and a gRPC header included, carries these.
const (
	VersionHeader = "X-Version" // the image's tag
	PodHeader     = "X-Pod"
	PortHeader    = "X-Port"
)

// An image tag with one of these endings makes a pod misbehave, as in shop:v2-broken.
const (
	UnreadySuffix = "-unready" // serves, but never becomes ready
	BrokenSuffix  = "-broken"  // is ready, but answers HTTP with 500
)

// At these paths a pod does not echo.
const (
	DeniedPath   = "/denied"   // answers 401, as an authentication service would
	HandOverPath = "/handover" // has NGINX serve /handed-over instead, by X-Accel-Redirect
)

// Echo is the body of an HTTP answer: the request as the pod received it.
// It holds nothing about the pod, so two versions' answers can be compared.
type Echo struct {
	Proto      string      `json:"proto"`
	TLS        bool        `json:"tls"`
	Method     string      `json:"method"`
	Host       string      `json:"host"`
	URI        string      `json:"uri"` // as sent, not decoded
	Header     http.Header `json:"header"`
	BodyLength int64       `json:"bodyLength"`
	BodySHA256 string      `json:"bodySHA256"`
}

// handler answers on one port of one pod.
type handler struct {
	version, pod string
	port         int
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set(VersionHeader, h.version)
	w.Header().Set(PodHeader, h.pod)
	w.Header().Set(PortHeader, strconv.Itoa(h.port))
	switch {
	case strings.HasSuffix(h.version, BrokenSuffix):
		http.Error(w, "this version is broken", http.StatusInternalServerError)
	case r.ProtoMajor == 2 && strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc"):
		grpcServer.ServeHTTP(w, r)
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		echoWebSocket(w, r)
	case r.URL.Path == DeniedPath:
		w.WriteHeader(http.StatusUnauthorized)
	case r.URL.Path == HandOverPath:
		w.Header().Set("X-Accel-Redirect", "/handed-over")
	case r.URL.Path == "/color": // As the image in the manual's examples answers.
		_, _ = io.WriteString(w, strconv.Quote(h.version))
	default:
		echoRequest(w, r)
	}
}

func echoRequest(w http.ResponseWriter, r *http.Request) {
	digest := sha256.New()
	length, err := io.Copy(digest, r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	// Encoding fails only if the client has gone.
	_ = json.NewEncoder(w).Encode(Echo{
		Proto: r.Proto, TLS: r.TLS != nil, Method: r.Method, Host: r.Host, URI: r.RequestURI, Header: r.Header,
		BodyLength: length, BodySHA256: hex.EncodeToString(digest.Sum(nil)),
	})
}

func echoWebSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered.
	}
	defer func() { _ = conn.CloseNow() }()
	for {
		kind, message, err := conn.Read(r.Context())
		if err != nil || conn.Write(r.Context(), kind, message) != nil {
			return
		}
	}
}
