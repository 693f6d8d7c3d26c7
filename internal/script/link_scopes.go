package script

import (
	"regexp"
	"slices"
	"strings"
)

// declaration matches a library's own line that declares a function, or names with or without values.
var declaration = regexp.MustCompile(`^local (?:function (\w+)|(\w+(?:, \w+)*)( =)?)`)

// scopeLibraries puts each library in a block, since Lua allows a function only 200 locals at a time. The names that
// later lines mention are declared before the block.
func scopeLibraries(lines []Line) (scoped []Line) {
	mentioned := map[string]bool{}
	for end := len(lines); end > 0; {
		start := end - 1
		for start > 0 && lines[start-1].File == lines[start].File {
			start--
		}
		file := lines[start:end]
		if strings.Contains(file[0].File, "/lib/") {
			scoped = append(inBlock(file, mentioned), scoped...)
		} else {
			scoped = slices.Concat(file, scoped)
		}
		noteNames(mentioned, file)
		end = start
	}
	return scoped
}

func inBlock(file []Line, mentioned map[string]bool) []Line {
	var shared []string
	hides := false
	body := slices.Clone(file)
	for i, line := range body {
		match := declaration.FindStringSubmatch(line.Text)
		if match == nil {
			continue
		}
		names := strings.Split(match[1]+match[2], ", ")
		if !slices.ContainsFunc(names, func(name string) bool { return mentioned[name] }) {
			hides = true
			continue
		}
		shared = append(shared, names...)
		body[i].Text = strings.TrimPrefix(line.Text, "local ")
		if match[1]+match[3] == "" { // it has no value yet
			body[i].Text = ""
		}
	}
	if !hides {
		return file
	}
	opening := "do\n"
	if shared != nil {
		opening = "local " + strings.Join(shared, ", ") + "\n" + opening
	}
	place := file[0].File + " (its block)"
	return slices.Concat(linesOf(place, opening), body, linesOf(place, "end"))
}
