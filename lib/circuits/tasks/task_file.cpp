#include "circuits/tasks/task_file.hpp"

#include <fmt/ranges.h>
#include <map>
#include <sstream>

#include "base/json.hpp"
#include "base/strings.hpp"
#include "io/csv.hpp"
#include "io/json_parser.hpp"
#include "io/lines.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

constexpr std::string_view accepted_layouts =
    "A task has prompt, good and bad; or clean, correct_idx and incorrect_idx (EAP-IG); or clean, answers and "
    "wrong_answers "
    "(auto-circuit); or clean_prefix, clean_answer and patch_answer (feature-circuits); or sentence_good and "
    "sentence_bad (BLiMP)";

/// Our name for a field, from ours, EAP-IG's, auto-circuit's, feature-circuits' or BLiMP's. Empty for any other.
std::string field_name(std::string_view name) {
  static const std::map<std::string, std::string> known{{"prompt", "prompt"},
                                                        {"clean", "prompt"},
                                                        {"corrupt", "corrupt"},
                                                        {"corrupted", "corrupt"},
                                                        {"good", "good"},
                                                        {"answers", "good"},
                                                        {"correct_idx", "good_id"},
                                                        {"bad", "bad"},
                                                        {"wrong_answers", "bad"},
                                                        {"incorrect_idx", "bad_id"},
                                                        {"clean_prefix", "prompt"},
                                                        {"patch_prefix", "corrupt"},
                                                        {"clean_answer", "good"},
                                                        {"patch_answer", "bad"},
                                                        {"one_prefix_method", "one_prefix_method"},
                                                        {"sentence_good", "sentence_good"},
                                                        {"sentence_bad", "sentence_bad"}};
  const auto found = known.find(replace_all(lower_case(trim(name)), " ", "_"));
  return found == known.end() ? "" : found->second;
}

/// The prompt is the words that both sentences begin with, and the answers are the next ones.
TextItem minimal_pair(std::string_view good, std::string_view bad) {
  const auto differs = static_cast<std::size_t>(std::ranges::mismatch(good, bad).in1 - good.begin());
  const std::size_t space = good.substr(0, differs).rfind(' ');
  // With no word in common there is no prompt. Equal answers have the item dropped and counted.
  if (space == std::string_view::npos) return {.prompt = " ", .good = {" "}, .bad = {" "}};
  const auto next_word = [&](std::string_view sentence) {
    if (sentence.ends_with('.')) sentence.remove_suffix(1);
    return std::string(sentence.substr(space, sentence.find(' ', space + 1) - space));
  };
  return {.prompt = std::string(good.substr(0, space)), .good = {next_word(good)}, .bad = {next_word(bad)}};
}

std::vector<Answer> answers_of(const JsonFields& fields, const std::string& name) {
  const bool are_ids = !fields.has(name) && fields.has(name + "_id");
  const std::string key = are_ids ? name + "_id" : name;
  const Json& value = fields.at(key);
  std::vector<Answer> answers;
  for (const Json& one : value.is_array() ? value : Json::array({value})) {
    if (!are_ids) {
      if (!one.is_string()) fields.wrong_value(key, "an answer is text, in quotes and with its leading space");
      answers.emplace_back(one.get<std::string>());
      continue;
    }
    const std::optional<Index> id = parse_integer(trim(one.is_string() ? one.get<std::string>() : one.dump()));
    if (!id) fields.wrong_value(key, "a token id is a whole number");
    answers.emplace_back(id.value_or(0));
  }
  return answers;
}

void require_one_prefix(const JsonFields& fields) {
  if (!fields.has("one_prefix_method")) return;
  const Json& value = fields.at("one_prefix_method");
  const std::string word = lower_case(trim(value.is_string() ? value.get<std::string>() : value.dump()));
  if (word != "false" && word != "0") return;
  bad_input(
      "{}: one_prefix_method is false. The sentences of this BLiMP paradigm differ before the word that decides, so no "
      "prompt "
      "and next word can test it",
      fields.where());
}

TextItem item_of(const Json& record, const std::string& where) {
  Json renamed = Json::object();
  const JsonFields given(record, where);
  std::vector<std::string> found;
  for (const auto& entry : given.json().items()) {
    renamed[field_name(entry.key())] = entry.value();
    found.push_back(entry.key());
  }
  const JsonFields fields(renamed, where);
  if (!renamed.contains("sentence_good") &&
      (!renamed.contains("prompt") || (!renamed.contains("good") && !renamed.contains("good_id")))) {
    bad_input("{} has the fields {}. {}", where, shortened(fmt::to_string(fmt::join(found, ", ")), 200),
              accepted_layouts);
  }
  TextItem item;
  if (fields.has("sentence_good")) {
    require_one_prefix(fields);
    item = minimal_pair(trim(fields.get<std::string>("sentence_good")), trim(fields.get<std::string>("sentence_bad")));
  } else {
    item = {fields.get<std::string>("prompt"), fields.get<std::string>("corrupt", ""), answers_of(fields, "good"),
            answers_of(fields, "bad")};
  }
  item.where = where;
  const auto is_clean = [](const std::string& name) { return lower_case(trim(name)) == "clean"; };
  item.is_of_eap_ig = fields.has("good_id") && std::ranges::any_of(found, is_clean);
  return item;
}

bool is_header(const CsvRow& row) {
  std::vector<std::string> columns(row.cells.size());
  std::ranges::transform(row.cells, columns.begin(), field_name);
  const auto has = [&](std::string_view name) { return std::ranges::count(columns, name) > 0; };
  return (has("prompt") && (has("good") || has("good_id"))) || (has("sentence_good") && has("sentence_bad"));
}

/// A table may have a title above it. JSON may not.
void refuse_text_above_json(const Path& path) {
  std::string first;
  bool is_table = false;
  read_lines(path, Index{1} << 28, [&](const Line& line) {
    if (first.empty()) first = line.where();
    is_table = is_table || CsvHeader::find(line.text, is_header);
    if (is_table ||
        (!line.text.starts_with("{\"") && !line.text.starts_with("[{") && line.text != "[" && line.text != "{"))
      return;
    bad_input("{} is not JSON, as line {} is. JSON allows no comment or title: remove it", first, line.number);
  });
}

/// A cell of answers may hold a list, written as in JSON.
Json cell_value(const std::string& column, const std::string& cell, const std::string& where) {
  const bool is_answers = column.starts_with("good") || column.starts_with("bad");
  const std::string_view text = trim(cell);
  return is_answers && text.size() > 2 && text.starts_with('[') && text.ends_with(']') ? parse_json(text, where)
                                                                                       : Json(cell);
}

}  // namespace

std::vector<TextItem> read_task_table(std::string_view text, const std::string& name) {
  const std::optional<CsvHeader> header = CsvHeader::find(text, is_header);
  if (!header) {
    const std::string_view content = trim(text);
    bad_input("{} has no header that names a task's columns: it starts with `{}`. {}", name,
              shortened(content.substr(0, content.find_first_of("\r\n")), 200), accepted_layouts);
  }
  const std::vector<std::string>& columns = header->row.cells;
  std::stringbuf input{std::string(text)};
  CsvReader reader = header->open(input);
  std::vector<TextItem> items;
  while (const std::optional<CsvRow> row = reader.next()) {
    if (!header->is_data(*row, name)) continue;
    const std::string where = fmt::format("{}, line {}", name, row->line);
    Json record = Json::object();
    for (std::size_t i = 0; i < std::min(row->cells.size(), columns.size()); ++i) {
      record[columns[i]] = cell_value(field_name(columns[i]), row->cells[i], where);
    }
    items.push_back(item_of(record, where));
  }
  return items;
}

std::vector<TextItem> read_task_file(const Path& path) {
  const std::string text = read_text_file(path);
  const std::string_view content = trim(text);
  if (content.empty()) return {};
  if (!content.starts_with('{') && !content.starts_with('[')) {
    refuse_text_above_json(path);
    return read_task_table(text, path.string());
  }

  std::vector<TextItem> items;
  const std::string_view first_line = trim(content.substr(0, content.find_first_of("\r\n")));
  if (first_line.size() < content.size() && first_line.starts_with('{') && first_line.ends_with('}')) {
    read_lines(path, Index{1} << 28,
               [&](const Line& line) { items.push_back(item_of(parse_json(line.text, line.where()), line.where())); });
    return items;
  }
  const Json json = parse_json(text, path.string());
  const Json& records = json.contains("prompts") ? json["prompts"] : json;
  for (const Json& record : records.is_array() ? records : Json::array({records})) {
    items.push_back(item_of(record, fmt::format("{}, item {}", path.string(), items.size() + 1)));
  }
  return items;
}

}  // namespace mechgraph
