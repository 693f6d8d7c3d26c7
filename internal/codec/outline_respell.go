package codec

import (
	"encoding/json"
	"slices"
)

// Respell writes the numbers, times and bytes in JSON that has passed [Outline.Check] as Go would: 1.50 as 1.5,
// and 09:30:00.000+00:00 as 09:30:00Z. No value changes.
func (o Outline) Respell(text []byte) []byte {
	tree, err := parse(string(text))
	if err != nil {
		return text
	}
	o.respell(0, tree)
	return tree.appendTo(nil)
}

func (o Outline) respell(index int, n *node) {
	part := o.Part(index)
	switch zero, isScalar := scalars[part.Type]; {
	case n.text == "null":
	case isScalar:
		value, _ := readAs(n.appendTo(nil), zero) // it has been checked
		if spelled, err := json.Marshal(value); err == nil {
			n.text, n.children = string(spelled), nil
		}
	case part.Type == ListPart, part.Type == MapPart:
		for _, child := range n.children {
			o.respell(part.Element, child)
		}
	case part.Type == StructPart:
		for _, child := range n.children {
			i := slices.IndexFunc(part.Members, func(m Member) bool { return m.Name == child.name })
			if i >= 0 && !part.Members[i].Quoted {
				o.respell(part.Members[i].Part, child)
			}
		}
	}
}
