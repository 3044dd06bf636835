#include "hooks/cdi/yaml.h"

#include <yaml.h>

#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* Aliases can make a short file endless. A CDI file for 8 GPUs has 8 levels and 2,000 nodes. */
enum { DEPTH_MAX = 32, NODES_MAX = 1000000, ANCHORS_MAX = 1000 };
#define TEXT_MAX (64 * MIB)

struct conversion {
	yaml_document_t document;
	size_t nodes, text;
};

static json_t *convert_scalar(const yaml_node_t *node, const char *key)
{
	const char *text = (const char *)node->data.scalar.value;

	if (node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
		return json_from_text(text);
	if (!*text || text_matches(text, "~ null Null NULL"))
		return json_null();

	/* Under other keys digits stay text, such as a device's name or a hook's argument. */
	bool is_number = equal(key, "timeout") || equal(key, "major") || equal(key, "minor");

	return is_number ? json_integer(strtol(text, NULL, 10)) : json_from_text(text);
}

static json_t *convert(struct conversion *conversion, int index, const char *key, unsigned depth)
{
	const yaml_node_t *node = yaml_document_get_node(&conversion->document, index);

	if (!node || depth > DEPTH_MAX || ++conversion->nodes > NODES_MAX)
		return NULL;
	if (node->type == YAML_SCALAR_NODE)
		return (conversion->text += node->data.scalar.length) > TEXT_MAX
			       ? NULL
			       : convert_scalar(node, key);

	json_auto_t *value = node->type == YAML_SEQUENCE_NODE ? json_array() : json_object();

	if (node->type == YAML_SEQUENCE_NODE) {
		for (const yaml_node_item_t *item = node->data.sequence.items.start;
		     item < node->data.sequence.items.top; item++)
			if (json_array_append_new(value,
						  convert(conversion, *item, "", depth + 1)) < 0)
				return NULL;
		return json_incref(value);
	}
	for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
	     pair < node->data.mapping.pairs.top; pair++) {
		json_auto_t *name = convert(conversion, pair->key, "", depth + 1);
		const char *text = json_string_value(name);

		if (!text ||
		    json_object_set_new(value, text,
					convert(conversion, pair->value, text, depth + 1)) < 0)
			return NULL;
	}

	json_t *merged = json_object_get(value, "<<"), *one;
	size_t position;

	json_object_update_missing(value, merged);
	json_array_foreach (merged, position, one)
		json_object_update_missing(value, one);
	return json_incref(value);
}

/* libyaml's time grows with the square of the depth, and of the number of anchors. */
static bool is_quick_to_load(const char *text)
{
	size_t depth = 0, anchors = 0;
	yaml_token_t token = { .type = YAML_STREAM_START_TOKEN };
	yaml_parser_t scanner;

	yaml_parser_initialize(&scanner);
	yaml_parser_set_input_string(&scanner, (const unsigned char *)text, strlen(text));
	while (depth <= DEPTH_MAX && anchors <= ANCHORS_MAX && yaml_parser_scan(&scanner, &token) &&
	       token.type != YAML_STREAM_END_TOKEN) {
		depth += token.type == YAML_FLOW_SEQUENCE_START_TOKEN ||
			 token.type == YAML_FLOW_MAPPING_START_TOKEN;
		depth -= depth && (token.type == YAML_FLOW_SEQUENCE_END_TOKEN ||
				   token.type == YAML_FLOW_MAPPING_END_TOKEN);
		anchors +=
			token.type == YAML_ANCHOR_TOKEN || token.type == YAML_TAG_DIRECTIVE_TOKEN;
		yaml_token_delete(&token);
	}
	yaml_parser_delete(&scanner);
	return depth <= DEPTH_MAX && anchors <= ANCHORS_MAX;
}

json_t *yaml_to_json(const char *text, struct error *err)
{
	struct conversion conversion = { 0 };
	yaml_parser_t parser;
	json_t *value = NULL;

	if (!is_quick_to_load(text)) {
		error_set(err, "it is past the limit of %d levels or %d anchors", DEPTH_MAX,
			  ANCHORS_MAX);
		return NULL;
	}
	yaml_parser_initialize(&parser);
	yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
	if (!yaml_parser_load(&parser, &conversion.document)) {
		error_set(err, "not valid YAML at line %zu: %s", parser.problem_mark.line + 1,
			  parser.problem);
	} else {
		if (!(value = json_permanent(convert(&conversion, 1, "", 0))))
			error_set(err,
				  "it is empty, has a key that is no text, or is past the limit of "
				  "%d levels, %d values or 64 MiB of text",
				  DEPTH_MAX, NODES_MAX);
		yaml_document_delete(&conversion.document);
	}
	yaml_parser_delete(&parser);
	return value;
}
