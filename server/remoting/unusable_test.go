package remoting

import (
	"strings"
	"testing"
)

// wantLeftOut checks that a body gives the topics a and z, and one item that is left out.
func wantLeftOut(t *testing.T, body []byte, want Unusable) {
	t.Helper()
	r, err := parse(body)
	if err != nil {
		t.Fatalf("%s: %v", want.Reason, err)
	}
	equal(t, r.Topics, Topics(16, "a", "z"))
	if len(r.Mappings) != 0 || len(r.Unusable) != 1 {
		t.Fatalf("%s: got the mappings %v, and left out %v", want.Reason, r.Mappings, r.Unusable)
	}
	got := r.Unusable[0]
	if got.Kind != want.Kind || got.Name != want.Name || !strings.Contains(got.Reason, want.Reason) || len(got.Reason) > 300 {
		t.Errorf("left out %+v, want %+v", got, want)
	}
}

func TestAnOddTopicIsLeftOutOfAPlainBody(t *testing.T) {
	long := strings.Repeat("n", MaxName+1)
	deep := strings.Repeat("[", 100) + strings.Repeat("]", 100)
	for member, want := range map[string]Unusable{
		`"":{"topicName":""}`:                         {Kind: BlankTopic, Reason: "the name is empty"},
		`"t":{"topicName":"t","perm":"r,w}"}`:         {Kind: BadTopic, Name: "t", Reason: `field perm: "r,w}" is not a 32-bit`},
		`"t":{"topicName":"t","perm":4.5}`:            {Kind: BadTopic, Name: "t", Reason: `"4.5" is not a 32-bit`},
		`"t":{"perm":6}`:                              {Kind: BadTopic, Name: "t", Reason: "field topicName: is missing"},
		`"t":null`:                                    {Kind: BadTopic, Name: "t", Reason: "field topicName: is missing"},
		`"t":{"topicName":{}}`:                        {Kind: BadTopic, Name: "t", Reason: "where a name should be"},
		`"t":{"topicName":"t","x":` + deep + `}`:      {Kind: BadTopic, Name: "t", Reason: "nesting limit"},
		`"t\xb1":{"topicName":"t\"\xb1"}`:             {Kind: BadTopic, Name: `t\xb1`, Reason: "bad escape"},
		`"` + long + `":{"topicName":"` + long + `"}`: {Kind: BadTopic, Name: long[:64] + "...", Reason: "name length limit"},
	} {
		wantLeftOut(t, withTopics(`"a":{"topicName":"a"},`+member+`,"z":{"topicName":"z"}`), want)
		wantLeftOut(t, withTopics(`"a":{"topicName":"a"},"z":{"topicName":"z"},`+member), want)
	}
}

func TestAnOddTopicIsLeftOutOfACompressedBody(t *testing.T) {
	huge := strings.Repeat("n", 2*maxItem)
	for line, want := range map[string]Unusable{
		" 1 1 6 SINGLE_TAG":        {Kind: BlankTopic, Reason: "the name is empty"},
		"t 1 1":                    {Kind: BadTopic, Name: "t", Reason: `"t 1 1" is not a topic's name`},
		"t 1 x 6 SINGLE_TAG":       {Kind: BadTopic, Name: "t", Reason: "field writeQueueNums"},
		"t 2 1 1 6 SINGLE_TAG":     {Kind: BadTopic, Name: "t", Reason: "is not a topic's name"},
		huge + " 1 1 6 SINGLE_TAG": {Kind: BadTopic, Name: huge[:64] + "...", Reason: "name length limit"},
	} {
		hugeAttributes := `z 16 16 6 SINGLE_TAG {"x":"` + huge + `"}`
		wantLeftOut(t, deflate(itemized("{}", 3, "a 16 16 6 SINGLE_TAG", line, hugeAttributes, "[]")), want)
	}
}

func TestAnOddMappingIsLeftOut(t *testing.T) {
	for mapping, reason := range map[string]string{
		`{"topic":"s"}`:                                                  "field bname: is missing",
		`{"topic":"s","bname":""}`:                                       "field bname: is missing",
		`{"topic":"s","bname":"b","currIdMap":{x:1}}`:                    "field currIdMap.x",
		`{"topic":"s","bname":"` + strings.Repeat("b", MaxName+1) + `"}`: "name length limit",
	} {
		want := Unusable{Kind: BadMapping, Name: "s", Reason: reason}
		plain := `{"topicConfigSerializeWrapper":{"topicQueueMappingInfoMap":{"s":` + mapping + `},` +
			`"topicConfigTable":{"a":{"topicName":"a"},"z":{"topicName":"z"}}}}`
		wantLeftOut(t, []byte(plain), want)
		wantLeftOut(t, deflate(itemized("{}", 2, "a 16 16 6 SINGLE_TAG", "z 16 16 6 SINGLE_TAG", "[]", 1, mapping)), want)
	}
}
