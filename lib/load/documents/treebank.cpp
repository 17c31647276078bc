#include "load/documents/treebank.hpp"

#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/ragged.hpp"
#include "base/strings.hpp"
#include "io/utf8.hpp"
#include "load/documents/document_file.hpp"

namespace mechgraph {
namespace {

enum Column : std::uint8_t { id, form, lemma, upos, xpos, feats, head, deprel, deps, misc, column_count };

/// A longer document ends with its next sentence, and a longer sentence is refused.
constexpr std::size_t most_words = 100'000;
constexpr Index max_word_line_bytes = Index{1} << 20;

bool is_comment_of(std::string_view line, std::string_view key) {
  return line.starts_with('#') && lower_case(trim(line.substr(1))).starts_with(key);
}

/// An editor may have turned the tabs into spaces.
std::vector<std::string_view> columns_of(std::string_view line) {
  if (line.find('\t') != std::string_view::npos) return split(line, '\t');
  std::vector<std::string_view> columns = split(line, ' ');
  std::erase(columns, "");
  return columns;
}

/// In a list such as Number=Sing|Person=3. `key` is in lower case.
std::string_view value_in(std::string_view list, std::string_view key) {
  for (const std::string_view pair : split(list, '|')) {
    const std::size_t equals = pair.find('=');
    if (equals != std::string_view::npos && lower_case(pair.substr(0, equals)) == key) return pair.substr(equals + 1);
  }
  return "";
}

std::vector<std::string_view> word_columns(const Line& line) {
  std::vector<std::string_view> columns = columns_of(line.text);
  if (columns.size() != column_count || !parse_number(split(trim(columns[id]), '-').back())) {
    bad_input("{}: a line of CoNLL-U has a word's number and nine more columns, parted by tabs, but this is `{}`",
              line.where(), shortened(printable(line.text), 80));
  }
  return columns;
}

std::string space_after(const std::vector<std::string_view>& columns) {
  return lower_case(value_in(columns[misc], "spaceafter")) == "no" ? "" : " ";
}

/// Makes one written word of the words from `first` on, unless they spell it.
void write_as(const LabelledWord& written, std::size_t first, std::vector<LabelledWord>& words) {
  const std::vector<LabelledWord> parts(words.begin() + static_cast<Index>(first), words.end());
  if (fmt::to_string(fmt::join(column(parts, &LabelledWord::form), "")) == written.form) {
    for (std::size_t i = first; i < words.size(); ++i) words[i].after = i + 1 < words.size() ? "" : written.after;
    return;
  }
  std::vector<std::string> labels = column(parts, &LabelledWord::label);
  std::erase(labels, "");
  words.resize(first);
  words.push_back({written.form, written.after, fmt::to_string(fmt::join(labels, "+"))});
}

}  // namespace

TreebankReader::TreebankReader(InputStream& input, std::string_view field)
    : lines_(input, max_word_line_bytes),
      field_(lower_case(trim(field))),
      has_documents_(std::ranges::any_of(split(replace_all(without_byte_order_mark(input.peek()), "\r", "\n"), '\n'),
                                         [](std::string_view line) { return is_comment_of(trim(line), "newdoc"); })) {}

std::string TreebankReader::label_in(const std::vector<std::string_view>& columns) const {
  for (const auto& [name, place] : {std::pair{"upos", upos}, {"xpos", xpos}, {"lemma", lemma}, {"deprel", deprel}}) {
    if (field_ == name) return std::string(columns[place] == "_" ? "" : trim(columns[place]));
  }
  const std::string_view feature = value_in(columns[feats], field_);
  return std::string(feature.empty() ? value_in(columns[misc], field_) : feature);
}

std::vector<LabelledWord> TreebankReader::next() {
  std::vector<LabelledWord> words;
  // A line such as 3-4 gives how the words 3 and 4 are written together.
  LabelledWord written;
  std::size_t first_part = 0;
  Index last_part = -1;
  while (const std::optional<Line> line = lines_.next()) {
    if (line->text.empty()) last_part = -1;
    const bool ends_here =
        line->text.empty() ? !has_documents_ || words.size() >= most_words : is_comment_of(line->text, "newdoc");
    if (ends_here && !words.empty()) break;
    if (is_comment_of(line->text, "newpar") && !words.empty()) words.back().after = "\n";
    if (line->text.empty() || line->text.starts_with('#')) continue;

    const std::vector<std::string_view> columns = word_columns(*line);
    const std::vector<std::string_view> range = split(trim(columns[id]), '-');
    if (words.size() >= 2 * most_words)
      bad_input("{}: a sentence may have {} words", line->where(), with_commas(most_words));
    const std::optional<Index> number = parse_integer(range.back());
    if (!number) continue;  // such as 5.1, a word that is understood and not written
    LabelledWord word{std::string(columns[form]), space_after(columns), label_in(columns)};
    if (range.size() > 1) {
      written = std::move(word);
      first_part = words.size();
      last_part = *number;
      continue;
    }
    words.push_back(std::move(word));
    if (number == last_part) write_as(written, first_part, words);
  }
  if (!words.empty()) words.back().after.clear();
  return words;
}

bool is_treebank(const Path& path, std::string_view start) {
  if (format_extension(path) == ".conllu") return true;
  if (is_data_file(path)) return false;
  for (const std::string_view line : split(without_byte_order_mark(start), '\n')) {
    if (trim(line).empty() || line.starts_with('#')) continue;
    const std::vector<std::string_view> columns = split(trim(line), '\t');
    return columns.size() == column_count && (columns[id] == "1" || columns[id].starts_with("1-")) &&
           (columns[feats] == "_" || columns[feats].find('=') != std::string_view::npos);
  }
  return false;
}

std::string text_of(const std::vector<LabelledWord>& words) {
  std::string text;
  for (const LabelledWord& word : words) text += word.form + word.after;
  return text;
}

}  // namespace mechgraph
