package chaos_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nic-rollouts/nic-rollouts/test/chaos/history"
	"github.com/nic-rollouts/nic-rollouts/test/scenario"
)

// This file reads routes with none of the product's code. The user's edits go to the very
// fields that the product writes: an Ingress's location snippets, a VirtualServer's upstreams.
const (
	snippetsAnnotation = "nginx.org/location-snippets"
	firstEdit          = 100
)

var (
	region     = regexp.MustCompile(`(?s)# BEGIN nic-rollouts.*# END nic-rollouts\n`)
	weightMark = regexp.MustCompile(`# destination .*"weight":(\d+)`)
	editMark   = regexp.MustCompile(`(proxy_next_upstream_timeout |"next-upstream-timeout":")(\d+)s`)
)

func ownSnippet(edit int) string { return fmt.Sprintf("proxy_next_upstream_timeout %ds;", edit) }

func isIngress(route *unstructured.Unstructured) bool { return route.GetKind() == "Ingress" }

// items returns the maps in a list under a key.
func items(parent map[string]any, key string) (found []map[string]any) {
	list, _ := parent[key].([]any)
	for _, item := range list {
		found = append(found, item.(map[string]any))
	}
	return found
}

func specOf(route *unstructured.Unstructured) map[string]any {
	return route.Object["spec"].(map[string]any)
}

func setEdit(route *unstructured.Unstructured, edit int) {
	if isIngress(route) {
		annotations := route.GetAnnotations()
		annotations[snippetsAnnotation] = region.FindString(annotations[snippetsAnnotation]) + ownSnippet(edit)
		route.SetAnnotations(annotations)
	} else {
		items(specOf(route), "upstreams")[0]["next-upstream-timeout"] = fmt.Sprint(edit, "s")
	}
}

// removeBlock leaves what the user wrote, and returns the weight that the block had.
func removeBlock(route *unstructured.Unstructured) (weight int32) {
	if isIngress(route) {
		annotations := route.GetAnnotations()
		if match := weightMark.FindStringSubmatch(annotations[snippetsAnnotation]); match != nil {
			weight = int32(digits(match[1]))
		}
		annotations[snippetsAnnotation] = region.ReplaceAllString(annotations[snippetsAnnotation], "")
		route.SetAnnotations(annotations)
		return weight
	}
	added := func(name any) bool { return strings.HasPrefix(fmt.Sprint(name), "nic-rollouts-") }
	spec := specOf(route)
	spec["upstreams"] = slices.DeleteFunc(spec["upstreams"].([]any), func(upstream any) bool { return added(upstream.(map[string]any)["name"]) })
	routes := scenario.Kind(route.GetKind()).RoutesField()
	only := items(spec, routes)[0]
	for _, share := range items(only, "splits") {
		if added(share["action"].(map[string]any)["pass"]) {
			weight += int32(share["weight"].(int64))
		} else {
			only["action"] = share["action"]
		}
	}
	delete(only, "splits")
	delete(only, "matches") // A VirtualServerRoute has its marker there.
	spec[routes] = slices.DeleteFunc(spec[routes].([]any), func(route any) bool {
		return strings.Contains(route.(map[string]any)["path"].(string), "(?#nic_rollouts_")
	})
	return weight
}

func readRoute(route *unstructured.Unstructured) history.Route {
	stripped := route.DeepCopy()
	weight := removeBlock(stripped)
	own := content(stripped)
	read := history.Route{Weight: weight, Marked: own != content(route), Own: editMark.ReplaceAllString(own, "$1")}
	if match := editMark.FindStringSubmatch(own); match != nil {
		read.Edit = digits(match[2])
	}
	return read
}

func content(route *unstructured.Unstructured) string {
	text, err := json.Marshal([]any{route.GetLabels(), route.GetAnnotations(), specOf(route)})
	if err != nil {
		panic(err) // It came as JSON.
	}
	return string(text)
}

func digits(text string) int {
	value, err := strconv.Atoi(text)
	if err != nil {
		panic(err) // Its callers have matched digits, or hold a resource version.
	}
	return value
}
