#include "circuits/tasks/task_file.hpp"

#include <fmt/ranges.h>
#include <map>
#include <sstream>

#include "base/json.hpp"
#include "base/strings.hpp"
#include "circuits/tasks/generated.hpp"
#include "io/csv.hpp"
#include "io/json_parser.hpp"
#include "io/lines.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

constexpr std::string_view accepted_layouts =
    "A task has prompt, good and bad; or clean, correct_idx and incorrect_idx (EAP-IG); or clean, answers and "
    "wrong_answers (auto-circuit); or clean_prefix, clean_answer and patch_answer (feature-circuits); or sentence_good "
    "and sentence_bad (BLiMP). Name other fields with --task.prompt-field, --task.corrupt-field, --task.good-field and "
    "--task.bad-field";

std::string plain_field_name(std::string_view name) {
  return replace_all(lower_case(trim(name)), " ", "_");
}

/// Our name for each field that is read, by the name that the user, EAP-IG, auto-circuit, feature-circuits or BLiMP
/// has.
class FieldNames {
 public:
  explicit FieldNames(const TaskFields& named) {
    use("prompt", named.prompt);
    use("corrupt", named.corrupt);
    use("good", named.good);
    use("bad", named.bad);
  }

  /// Our name for a field. Empty for a field that is not read.
  std::string operator()(std::string_view name) const {
    const auto found = ours_.find(plain_field_name(name));
    return found == ours_.end() ? "" : found->second;
  }

  /// Refuses a record without a field that the user has named.
  void require_named(const std::vector<std::string>& fields, const std::string& where) const {
    for (const std::string& name : named_) {
      if (std::ranges::count(fields, name, plain_field_name) == 0)
        bad_input("{} has no field {}. It has {}", where, name,
                  shortened(fmt::to_string(fmt::join(fields, ", ")), 200));
    }
  }

 private:
  /// The user's name takes the place of the usual ones.
  void use(const std::string& ours, const std::string& theirs) {
    if (theirs.empty()) return;
    const std::string name = plain_field_name(theirs);
    for (auto& [usual, meaning] : ours_) {
      if (meaning.starts_with(ours) || meaning.starts_with("sentence_")) meaning.clear();
    }
    const bool are_ids = (ours == "good" || ours == "bad") &&
                         (name.ends_with("_idx") || name.ends_with("_id") || name.ends_with("_ids"));
    ours_[name] = are_ids ? ours + "_id" : ours;
    named_.push_back(name);
  }

  std::map<std::string, std::string> ours_{{"prompt", "prompt"},
                                           {"clean", "prompt"},
                                           {"clean_prefix", "prompt"},
                                           {"corrupt", "corrupt"},
                                           {"corrupted", "corrupt"},
                                           {"patch_prefix", "corrupt"},
                                           {"good", "good"},
                                           {"answers", "good"},
                                           {"clean_answer", "good"},
                                           {"bad", "bad"},
                                           {"wrong_answers", "bad"},
                                           {"patch_answer", "bad"},
                                           {"correct_idx", "good_id"},
                                           {"clean_answer_idx", "good_id"},
                                           {"answers_idx", "good_id"},
                                           {"country_idx", "good_id"},
                                           {"incorrect_idx", "bad_id"},
                                           {"corrupted_answer_idx", "bad_id"},
                                           {"corrupted_answers_idx", "bad_id"},
                                           {"corrupted_country_idx", "bad_id"},
                                           {"one_prefix_method", "one_prefix_method"},
                                           {"sentence_good", "sentence_good"},
                                           {"sentence_bad", "sentence_bad"}};
  std::vector<std::string> named_;
};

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

/// In a table, a cell of answers may hold a list, written as in JSON.
std::vector<Answer> answers_of(const JsonFields& fields, const std::string& name, bool is_table) {
  const bool are_ids = fields.has(name + "_id") && !(fields.has("good") && fields.has("bad"));
  const std::string key = are_ids ? name + "_id" : name;
  Json value = fields.at(key);
  if (const std::string cell(is_table ? trim(value.get_ref<const std::string&>()) : "");
      cell.size() > 2 && cell.starts_with('[') && cell.ends_with(']'))
    value = parse_json(cell, fields.where());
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

/// EAP-IG's greater-than has prompts such as "The war lasted from 1732 to 17", and as its one number the 32. Every
/// later year is good, and the others are bad. Nothing for any other item.
std::optional<TextItem> greater_than(const JsonFields& fields) {
  if (!fields.has("good_id") || fields.has("bad_id") || fields.has("bad")) return std::nullopt;
  const Json& number = fields.at("good_id");
  const Index year = parse_integer(trim(number.is_string() ? number.get<std::string>() : number.dump())).value_or(-1);
  TextItem item{fields.get<std::string>("prompt"), fields.get<std::string>("corrupt", "")};
  const std::string century = item.prompt.substr(std::max<std::size_t>(item.prompt.size(), 2) - 2);
  if (year < 0 || year > 99 || !parse_integer(century) ||
      item.prompt.find(fmt::format("{}{:02}", century, year)) == std::string::npos)
    return std::nullopt;
  answer_with_later_years(item, year);
  item.has_derived_answers = true;
  return item;
}

void require_one_prefix(const JsonFields& fields) {
  if (!fields.has("one_prefix_method")) return;
  const Json& value = fields.at("one_prefix_method");
  const std::string word = lower_case(trim(value.is_string() ? value.get<std::string>() : value.dump()));
  if (word != "false" && word != "0") return;
  bad_input(
      "{}: one_prefix_method is false. The sentences of this BLiMP paradigm differ before the word that decides, so no "
      "prompt and next word can test it",
      fields.where());
}

TextItem item_of(const Json& record, const std::string& where, const FieldNames& field_name, bool is_table = false) {
  Json renamed = Json::object();
  const JsonFields given(record, where);
  std::vector<std::string> found;
  for (const auto& entry : given.json().items()) {
    renamed[field_name(entry.key())] = entry.value();
    found.push_back(entry.key());
  }
  const JsonFields fields(renamed, where);
  field_name.require_named(found, where);
  const auto has_answer = [&](const std::string& name) { return fields.has(name) || fields.has(name + "_id"); };
  TextItem item;
  if (fields.has("sentence_good")) {
    require_one_prefix(fields);
    item = minimal_pair(trim(fields.get<std::string>("sentence_good")), trim(fields.get<std::string>("sentence_bad")));
  } else if (!fields.has("prompt") || !has_answer("good")) {
    bad_input("{} has the fields {}. {}", where, shortened(fmt::to_string(fmt::join(found, ", ")), 200),
              accepted_layouts);
  } else if (has_answer("bad")) {
    item = {fields.get<std::string>("prompt"), fields.get<std::string>("corrupt", ""),
            answers_of(fields, "good", is_table), answers_of(fields, "bad", is_table)};
  } else if (const std::optional<TextItem> years = greater_than(fields)) {
    item = *years;
  } else {
    bad_input("{}: \"bad\" is missing. Name the field of the bad answers with --task.bad-field", where);
  }
  item.where = where;
  const auto is_clean = [](const std::string& name) { return lower_case(trim(name)) == "clean"; };
  item.is_of_eap_ig = fields.has("good_id") && std::ranges::any_of(found, is_clean);
  return item;
}

bool is_header(const CsvRow& row, const FieldNames& field_name) {
  std::vector<std::string> columns(row.cells.size());
  std::ranges::transform(row.cells, columns.begin(), std::cref(field_name));
  const auto has = [&](std::string_view name) { return std::ranges::count(columns, name) > 0; };
  return (has("prompt") && (has("good") || has("good_id"))) || (has("sentence_good") && has("sentence_bad"));
}

std::optional<CsvHeader> find_task_header(std::string_view text, const FieldNames& field_name) {
  return CsvHeader::find(text, [&](const CsvRow& row) { return is_header(row, field_name); });
}

/// A table may have a title above it. JSON may not.
void refuse_text_above_json(const Path& path, const FieldNames& field_name) {
  std::string first;
  bool is_table = false;
  read_lines(path, Index{1} << 28, [&](const Line& line) {
    if (first.empty()) first = line.where();
    is_table = is_table || find_task_header(line.text, field_name);
    if (is_table ||
        (!line.text.starts_with("{\"") && !line.text.starts_with("[{") && line.text != "[" && line.text != "{"))
      return;
    bad_input("{} is not JSON, as line {} is. JSON allows no comment or title: remove it", first, line.number);
  });
}

/// A cell without the space after its separator, and without the quotes that this space hid from the CSV reader.
std::string without_padding(std::string cell) {
  if (cell.starts_with(' ')) cell.erase(0, 1);
  return cell.size() > 1 && cell.starts_with('"') && cell.ends_with('"') ? cell.substr(1, cell.size() - 2) : cell;
}

/// In a padded table, an answer's one space is padding, unless the answer would go on with the last word without it.
void restore_leading_spaces(TextItem& item) {
  item.has_derived_answers = true;
  for (std::vector<Answer>* answers : {&item.good, &item.bad}) {
    for (Answer& answer : *answers) {
      auto* const text = std::get_if<std::string>(&answer);
      if (text != nullptr && continues_word(item.prompt, *text)) text->insert(0, " ");
    }
  }
}

}  // namespace

std::vector<TextItem> read_task_table(std::string_view text, const std::string& name, const TaskFields& named) {
  const FieldNames field_name(named);
  const std::optional<CsvHeader> header = find_task_header(text, field_name);
  if (!header) {
    const std::string_view content = trim(text);
    bad_input("{} has no header that names a task's columns: it starts with `{}`. {}", name,
              shortened(content.substr(0, content.find_first_of("\r\n")), 200), accepted_layouts);
  }
  const std::vector<std::string>& columns = header->row.cells;
  // Whether a space follows each separator, as in "prompt, good, bad".
  const bool is_padded = std::all_of(columns.begin() + 1, columns.end(),
                                     [](const std::string& column) { return column.starts_with(' '); });
  std::stringbuf input{std::string(text)};
  CsvReader reader = header->open(input);
  std::vector<TextItem> items;
  while (const std::optional<CsvRow> row = reader.next()) {
    if (!header->is_data(*row, name)) continue;
    const std::string where = fmt::format("{}, line {}", name, row->line);
    Json record = Json::object();
    for (std::size_t i = 0; i < std::min(row->cells.size(), columns.size()); ++i)
      record[columns[i]] = is_padded && i > 0 ? without_padding(row->cells[i]) : row->cells[i];
    items.push_back(item_of(record, where, field_name, true));
    if (is_padded) restore_leading_spaces(items.back());
  }
  return items;
}

std::vector<TextItem> read_task_file(const Path& path, const TaskFields& named) {
  const FieldNames field_name(named);
  const std::string text = read_text_file(path);
  const std::string_view content = trim(text);
  if (content.empty()) return {};
  if (!content.starts_with('{') && !content.starts_with('[')) {
    refuse_text_above_json(path, field_name);
    return read_task_table(text, path.string(), named);
  }

  std::vector<TextItem> items;
  const std::string_view first_line = trim(content.substr(0, content.find_first_of("\r\n")));
  if (first_line.size() < content.size() && first_line.starts_with('{') && first_line.ends_with('}')) {
    read_lines(path, Index{1} << 28, [&](const Line& line) {
      items.push_back(item_of(parse_json(line.text, line.where()), line.where(), field_name));
    });
    return items;
  }
  const Json json = parse_json(text, path.string());
  const Json& records = json.contains("prompts") ? json["prompts"] : json;
  for (const Json& record : records.is_array() ? records : Json::array({records})) {
    items.push_back(item_of(record, fmt::format("{}, item {}", path.string(), items.size() + 1), field_name));
  }
  return items;
}

}  // namespace mechgraph
