#include "load/corpus/corpus_counts.hpp"

#include <fmt/ranges.h>

#include "base/strings.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

struct Wording {
  const char* key;
  std::string_view what;
  std::string_view advice;
};

/// Indexed by `Kind`.
constexpr std::array<Wording, 10> wordings{{
    {"skipped_texts", "skipped empty or null texts"},
    {"skipped_files", "skipped binary files",
     ". Unpack archives other than gzip and zstd. For token ids in a .bin, give their type, as in --corpus.token-type "
     "uint16"},
    {"skipped_files", "skipped files of bare numbers", ". If those are token ids, add --corpus.token-type text"},
    {"descriptions", "left out files that describe a data set"},
    {nullptr, "left out results of mechgraph"},
    {"repeated_files", "read only once files that were named again"},
    {"padding_tokens", "left out tokens of padding"},
    {"mended_texts", "put U+FFFD for half of a surrogate pair in texts"},
    {"skipped_chats", "skipped chats that the model's template cannot write"},
    {nullptr, "rows with fields that were not read", ". To read others, join them as in --corpus.text-field A+B"},
}};

}  // namespace

void CorpusCounts::add(Kind kind, Index number, const Path& file) {
  if (number > 0) counts_.try_emplace(kind, 0, file).first->second.number += number;
}

void CorpusCounts::add(const DocumentRecord& record, const std::vector<Path>& files) {
  const Path& file = files[record.extent.file];
  if (record.kind == DocumentRecord::Kind::empty) add(Kind::empty_text, 1, file);
  if (record.kind == DocumentRecord::Kind::binary_file) add(Kind::binary_file, 1, file);
  if (record.kind == DocumentRecord::Kind::file_of_numbers) add(Kind::file_of_numbers, 1, file);
  if (record.was_mended) add(Kind::mended_text, 1, file);
  if (record.kind == DocumentRecord::Kind::bad_chat) add(Kind::bad_chat, 1, file);
  if (record.unread_fields.any()) add(Kind::unread_field, 1, file);
  unread_fields_ |= record.unread_fields;
  add(Kind::padding, record.padding, file);
}

void CorpusCounts::add(const CorpusFiles& listed) {
  for (const Path& file : listed.descriptions) add(Kind::description, 1, file);
  for (const Path& file : listed.results) add(Kind::result, 1, file);
  for (const Path& file : listed.repeats) add(Kind::repeat, 1, file);
}

std::string CorpusCounts::describe() const {
  std::vector<std::string_view> unread;
  for (std::size_t i = 0; i < dialogue_fields.size(); ++i) {
    if (unread_fields_[i]) unread.push_back(dialogue_fields[i]);
  }
  std::vector<std::string> clauses;
  for (const auto& [kind, count] : counts_) {
    const Wording& wording = wordings[static_cast<std::size_t>(kind)];
    const std::string which = kind == Kind::unread_field ? fmt::format(" ({})", fmt::join(unread, ", ")) : "";
    clauses.push_back(fmt::format("{}{}: {} (first: {}){}", wording.what, which, with_commas(count.number),
                                  escape_invalid_bytes(count.first_file.string()), wording.advice));
  }
  return fmt::to_string(fmt::join(clauses, "; "));
}

std::map<std::string, Index> CorpusCounts::by_key() const {
  std::map<std::string, Index> numbers{{"skipped_texts", 0}, {"skipped_files", 0}};
  for (const auto& [kind, count] : counts_) {
    // How many results lie there changes with each job, and says nothing of the corpus.
    if (const char* key = wordings[static_cast<std::size_t>(kind)].key) numbers[key] += count.number;
  }
  return numbers;
}

}  // namespace mechgraph
