// The library as one translation unit, so that its inner names stay out of an app's way. The
// engine and the files of system/ are compiled beside it.
#define INTERNAL static

// NOLINTBEGIN(bugprone-suspicious-include)
#include "base/call.c"
#include "base/memory.c"
#include "base/strings.c"
#include "base/team.c"
#include "file/crc32.c"
#include "file/inflate.c"
#include "tasks/pooling.c"
#include "text/addresses.c"
#include "text/cleaning.c"
#include "text/identifiers.c"
#include "text/layers.c"
#include "text/pattern.c"
#include "text/recasing.c"
#include "text/sentences.c"
#include "text/text.c"
#include "text/trie.c"
#include "text/unicode.c"
#include "text/windows.c"
#include "text/written_words.c"
#include "tokenizer/charsmap.c"
#include "tokenizer/load.c"
#include "tokenizer/normalizers.c"
#include "tokenizer/pieces.c"
#include "tokenizer/pipeline.c"
#include "tokenizer/template.c"

// These do little for each character or token, so their size counts for more than their speed.
#ifdef __clang__
#pragma clang attribute push(__attribute__((minsize)), apply_to = function)
#endif
#include "file/archive.c"
#include "file/reader.c"
#include "tasks/classify.c"
#include "tasks/embed.c"
#include "tasks/load_encoder.c"
#include "tasks/load_head.c"
#include "tasks/open.c"
#include "tasks/requests.c"
#include "tasks/rerank.c"
#include "tasks/rows.c"
#include "tasks/run.c"
#include "tasks/tagging/entities.c"
#include "tasks/tagging/names.c"
#include "tasks/tagging/placeholders.c"
#include "tasks/tagging/readings.c"
#include "tasks/tagging/redact.c"
#include "tasks/tagging/redactor.c"
#include "tasks/tagging/repeats.c"
#include "tasks/tagging/tag.c"
#include "text/passages.c"
#ifdef __clang__
#pragma clang attribute pop
#endif
// NOLINTEND(bugprone-suspicious-include)
