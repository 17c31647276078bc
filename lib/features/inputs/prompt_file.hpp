#pragma once

#include "base/options.hpp"
#include "load/documents/document.hpp"

namespace mechgraph {

inline constexpr Index max_prompt_bytes = Index{1} << 20;

/// A line of a text file, or a row of a data file.
struct PromptRow {
  /// Counted from 0, with empty rows included.
  Index number = 0;
  /// The prompt as it was written. A chat ends where the assistant speaks next.
  CorpusDocument document;
  /// The value of the `target_field`; may be empty.
  std::string target;
};

/// The --file of `attribute` or `probe`.
struct PromptFile {
  /// What a file of plain text holds. In a data file, each row is a prompt.
  enum class Text { prompt_on_each_line, one_prompt };

  Path path;
  std::string text_field{automatic_field};
  std::string target_field = "none";
  /// For the rows that have nothing in that field. May be empty.
  std::string other_target_field;

  Option text_field_option();
  /// Visits the rows that have a prompt, and returns how many have none. `options` are those of the model's corpus.
  Index read(DocumentOptions options, Text text, const std::function<void(const PromptRow&)>& visit) const;
};

/// The prompts of one call: those that were typed, or else a file's.
struct PromptSource {
  /// Each is a text, or a chat as a list of messages.
  std::vector<Json> typed;
  /// Whether `typed` is a list, even if it has one prompt.
  bool is_list = false;
  PromptFile file;
  /// Whether a text is the user's turn of a chat.
  bool as_chat = false;

  /// Whether the prompts have numbers that an answer should give.
  bool has_rows() const;
  /// As `PromptFile::read`. A lone typed text is visited even if it is empty.
  Index read(const DocumentOptions& options, PromptFile::Text text,
             const std::function<void(const PromptRow&)>& visit) const;
};

/// A sentence on the rows without a prompt. Empty if `count` is 0.
std::string describe_empty_rows(Index count);

}  // namespace mechgraph
