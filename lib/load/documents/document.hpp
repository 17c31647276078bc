#pragma once

#include <array>
#include <bitset>
#include <functional>
#include <string>
#include <vector>

#include "load/text/chat_template.hpp"
#include "load/text/markers.hpp"

namespace mechgraph {

/// The most bytes that a line or an item of JSON, a row of a table, or a cell of Parquet or Arrow may have.
inline constexpr Index max_record_bytes = Index{1} << 28;
inline constexpr Index max_label_fields = 8;
inline constexpr Index max_label_bytes = 1024;

/// As the name of the field with the documents, it stands for the first of the usual ones.
inline constexpr std::string_view automatic_field = "auto";

/// Fields that hold a part of a chat, or of a prompt with its answer.
inline constexpr std::array<std::string_view, 8> dialogue_fields{"system",   "prompt", "instruction", "completion",
                                                                 "response", "output", "chosen",      "rejected"};
using DialogueFields = std::bitset<dialogue_fields.size()>;

/// Text, or token ids.
struct CorpusDocument {
  /// A `chat` is text that a chat template wrote, and a `row` is ids. The model sees each of those whole. A `stream` is
  /// a stretch of ids in which markers part the documents, as they do in `text`.
  enum class Kind { text, chat, row, stream };

  std::string text;
  std::vector<TokenId> ids;
  Kind kind = Kind::text;
  /// How many ids were left out as padding.
  Index padding = 0;
  /// Whether half of a surrogate pair was replaced.
  bool was_mended = false;
  bool is_from_field = false;
  /// The value of each of the options' `label_fields`, empty where it has none. A document without fields has no list.
  std::vector<std::string> labels;
  /// The `dialogue_fields` that the record has beside the fields that were read.
  DialogueFields unread_fields;
  /// A chat that the template cannot write, and that `skips_bad_chats` has left empty.
  bool is_bad_chat = false;

  bool is_empty() const;
};

struct DocumentOptions {
  std::string text_field{automatic_field};
  /// Ids must be below this.
  Index vocabulary = 0;
  /// The type of the ids in files that hold nothing else: uint16, uint32, int32, int64 or text. Empty if there are no
  /// such files.
  std::string token_type;
  Markers markers;
  /// Called for each chat. `where` names the chat in errors.
  std::function<const ChatTemplate&(std::string_view where)> chat_template;
  std::vector<std::string> label_fields;
  /// For a file of prompts: the `automatic_field` tries this one first, and joins no answer to what it finds.
  std::string preferred_field;
  bool skips_bad_chats = false;

  bool reads_prompts() const { return !preferred_field.empty(); }
};

/// Refuses an id that the tokenizer does not have.
TokenId checked_id(Index id, Index vocabulary, std::string_view where);
/// Ids as a row, without what looks like padding.
CorpusDocument row_of(std::span<const TokenId> ids, const DocumentOptions& options);
/// Whole numbers that are parted by commas or white space, perhaps in brackets. None for any other text.
std::optional<std::vector<Index>> parse_ids(std::string_view text);

}  // namespace mechgraph
