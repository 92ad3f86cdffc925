package eventlog

import "bytes"

// cursor reads the tokens of compact JSON. After a failure it stands at the end
// of the line, so every loop over it ends and callers check only once.
type cursor struct {
	line   []byte
	at     int
	failed bool
}

func (c *cursor) fail() { c.failed, c.at = true, len(c.line) }

func (c *cursor) accept(literal string) bool {
	if rest := c.line[c.at:]; len(rest) < len(literal) || string(rest[:len(literal)]) != literal {
		return false
	}
	c.at += len(literal)
	return true
}

func (c *cursor) expect(literal string) bool {
	if c.accept(literal) {
		return true
	}
	c.fail()
	return false
}

// firstKey enters an object. Like nextKey, it returns nil at the object's end.
func (c *cursor) firstKey() []byte {
	if c.accept("{}") {
		return nil
	}
	return c.keyAfter('{')
}

func (c *cursor) nextKey() []byte {
	if c.accept("}") {
		return nil
	}
	return c.keyAfter(',')
}

// keyAfter is the hottest code of all, so it checks the punctuation in place.
func (c *cursor) keyAfter(before byte) []byte {
	if rest := c.line[c.at:]; len(rest) > 2 && rest[0] == before && rest[1] == '"' {
		end := 2 + bytes.IndexByte(rest[2:], '"')
		if end >= 2 && end+1 < len(rest) && rest[end+1] == ':' && rest[end-1] != '\\' {
			c.at += end + 2
			return rest[2:end]
		}
	}
	c.fail()
	return nil
}

// text reads a string as it is written. It fails at an escaped quote.
func (c *cursor) text() []byte {
	if !c.expect(`"`) {
		return nil
	}
	rest := c.line[c.at:]
	end := bytes.IndexByte(rest, '"')
	if end < 0 || end > 0 && rest[end-1] == '\\' {
		c.fail()
		return nil
	}
	c.at += end + 1
	return rest[:end]
}

func (c *cursor) integer() int64 {
	const safeDigits = 18
	rest, sign := c.line[c.at:], int64(1)
	if len(rest) > 1 && rest[0] == '0' && rest[1] == ',' { // most figures
		c.at++
		return 0
	}
	if len(rest) > 0 && rest[0] == '-' {
		rest, sign = rest[1:], -1
		c.at++
	}
	var value int64
	digits := 0
	for ; digits < len(rest) && rest[digits]-'0' <= 9; digits++ {
		value = value*10 + int64(rest[digits]-'0')
	}
	c.at += digits
	if digits == 0 || digits > safeDigits {
		c.fail()
	}
	return sign * value
}

// skip passes over one value.
func (c *cursor) skip(depth int) {
	const deepest = 8
	if c.at == len(c.line) || depth > deepest {
		c.fail()
		return
	}
	switch c.line[c.at] {
	case '"':
		c.text()
	case '{':
		for key := c.firstKey(); key != nil; key = c.nextKey() {
			c.skip(depth + 1)
		}
	case '[':
		if c.accept("[]") {
			return
		}
		for more := c.accept("["); more; more = c.accept(",") {
			c.skip(depth + 1)
		}
		c.expect("]")
	case 't':
		c.expect("true")
	case 'f':
		c.expect("false")
	case 'n':
		c.expect("null")
	default:
		c.integer()
	}
}
