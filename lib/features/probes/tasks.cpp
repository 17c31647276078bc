#include "features/probes/tasks.hpp"

#include <fmt/ranges.h>

#include <numeric>
#include <set>
#include <unordered_map>

#include "base/strings.hpp"
#include "engine/probes/split.hpp"
#include "features/inputs/prompt_file.hpp"
#include "io/set_file.hpp"
#include "io/utf8.hpp"
#include "load/corpus/corpus_files.hpp"
#include "load/documents/document_file.hpp"
#include "load/text/unicode_forms.hpp"
#include "similarity/labels.hpp"

namespace mechgraph {
namespace {

/// Different texts with a label, and without it.
constexpr Index least_class = 20;
/// A file with more labels most likely holds quantities.
constexpr Index most_classes = 20;

struct LabelledRow {
  /// Its place among the file's different texts.
  Index text;
  std::string label;
};

/// Yes and yes are one label, and so are 1 and 1.0. Empty for what tables write where there is none.
std::string plain_label(std::string_view label) {
  const std::optional<double> number = parse_number(trim(label));
  const std::string text = number && std::isfinite(*number) ? fmt::to_string(*number) : lower_case(to_nfc(trim(label)));
  return text == "nan" || text == "n/a" || text == "#n/a" ? "" : text;
}

/// The rows that have a text and a label.
std::vector<LabelledRow> read_rows(const Path& path, const ProbeSettings& settings, const DocumentOptions& options,
                                   std::vector<CorpusDocument>& texts) {
  std::vector<LabelledRow> rows;
  std::unordered_map<std::string, Index> places;
  const bool is_automatic = settings.label_field == automatic_field;
  const PromptFile file{path, settings.text_field, is_automatic ? "target" : settings.label_field,
                        is_automatic ? "label" : ""};
  file.read(options, PromptFile::Text::prompt_on_each_line, [&](const PromptRow& row) {
    std::string label = plain_label(row.target);
    if (label.empty()) return;
    const auto [known, is_new] =
        places.try_emplace(fmt::format("{}{}", row.document.text, row.document.ids), std::ssize(texts));
    if (is_new) texts.push_back(row.document);
    rows.push_back({known->second, std::move(label)});
  });
  return rows;
}

std::vector<LabelledRow> without_copies(std::vector<LabelledRow> rows) {
  std::set<Index> seen;
  std::erase_if(rows, [&](const LabelledRow& row) { return !seen.insert(row.text).second; });
  return rows;
}

/// How many rows have each label.
std::map<std::string, Index> count_labels(const std::vector<LabelledRow>& rows) {
  std::map<std::string, Index> counts;
  for (const LabelledRow& row : rows) ++counts[row.label];
  return counts;
}

/// A few rows with labels that hardly occur, such as typing errors, belong to no class. Returns how many it has
/// removed.
Index remove_strays(std::vector<LabelledRow>& rows) {
  const std::map<std::string, Index> counts = count_labels(rows);
  const auto is_stray = [&](const LabelledRow& row) { return counts.at(row.label) < least_class; };
  const auto classes = std::ranges::count_if(counts, [](const auto& label) { return label.second >= least_class; });
  if (classes < 2 || std::ranges::count_if(rows, is_stray) > std::ssize(rows) / 20) return 0;
  return static_cast<Index>(std::erase_if(rows, is_stray));
}

ProbeTask task_of(const std::vector<LabelledRow>& rows, const std::string& positive, Index seed) {
  std::vector<bool> is_positive;
  is_positive.reserve(rows.size());
  for (const LabelledRow& row : rows) is_positive.push_back(row.label == positive);
  const ProbeSplit split = ProbeSplit::of(is_positive, seed);
  const std::vector<Index> texts = column(rows, &LabelledRow::text);
  ProbeTask task{{.positive = positive, .train = std::ssize(split.train)},
                 {subset(texts, split.train), subset(texts, split.test), subset(is_positive, split.train)},
                 subset(is_positive, split.test)};
  std::set<Index> seen(task.rows.train.begin(), task.rows.train.end());
  for (const Index text : task.rows.test) task.is_copy.push_back(!seen.insert(text).second);
  task.copies = std::ranges::count(task.is_copy, true);
  task.test = std::ssize(task.is_copy) - task.copies;
  return task;
}

bool has_enough_new_texts(const ProbeTask& task) {
  std::array<Index, 2> counts{};
  for (std::size_t i = 0; i < task.is_copy.size(); ++i) counts[task.is_positive[i] ? 1 : 0] += task.is_copy[i] ? 0 : 1;
  return std::ranges::min(counts) >= least_class;
}

/// The labels that each give a task. If there are none, `why_none` completes a sentence about the file.
std::vector<std::string> positive_labels(const std::vector<LabelledRow>& distinct, std::string& why_none) {
  const std::map<std::string, Index> counts = count_labels(distinct);
  std::vector<std::string> labels;
  for (const auto& [label, count] : counts) {
    if (std::min(count, std::ssize(distinct) - count) >= least_class) labels.push_back(label);
  }
  std::ranges::sort(labels, natural_less);
  if (counts.size() == 2 && !labels.empty()) labels.erase(labels.begin());
  why_none = fmt::format("has no label that {0} different texts have and {0} lack", least_class);
  if (counts.empty()) why_none = "has no labels. Name their field with --probes.label-field";
  if (counts.size() == 1) why_none = fmt::format("has only one label, {}", printable(counts.begin()->first));
  if (std::ssize(counts) <= most_classes) return labels;
  why_none =
      fmt::format("has {} different labels, and a probe takes up to {}", with_commas(std::ssize(counts)), most_classes);
  return {};
}

/// Keeps the texts that the tasks use, and renumbers those.
void drop_unused_texts(LabelledFile& file) {
  std::vector<Index> places(file.texts.size(), -1);
  std::vector<CorpusDocument> used;
  for (ProbeTask& task : file.tasks) {
    for (std::vector<Index>* rows : {&task.rows.train, &task.rows.test}) {
      for (Index& text : *rows) {
        if (places[text] < 0) {
          places[text] = std::ssize(used);
          used.push_back(std::move(file.texts[text]));
        }
        text = places[text];
      }
    }
  }
  file.texts = std::move(used);
}

/// Each file's name without its extensions, or as much of its path as tells all apart.
std::vector<std::string> task_names(const std::vector<Path>& files) {
  const std::vector<std::string> whole = member_names(files);
  std::vector<std::string> names = whole;
  for (std::size_t i = 0; i < names.size(); ++i)
    names[i].resize(lower_case(names[i]).rfind(format_extension(files[i])));
  return std::set(names.begin(), names.end()).size() == names.size() ? names : whole;
}

}  // namespace

LabelledFiles::LabelledFiles(const ProbeSettings& settings, const DocumentOptions& options, Index seed) {
  std::vector<Path> paths;
  for (const Path& path : list_corpus_files(settings.paths).texts) {
    if (is_hub_address(path)) bad_input("--probes takes files on this machine, and {} is on the hub", path.string());
    if (is_data_file(path)) {
      paths.push_back(std::filesystem::absolute(path).lexically_normal());
    } else {
      skipped.push_back(fmt::format("{} is not CSV, TSV, JSON Lines, Parquet or Arrow", path.filename().string()));
    }
  }
  const std::vector<std::string> names = task_names(paths);
  for (std::size_t place = 0; place < paths.size(); ++place) {
    LabelledFile file;
    std::vector<LabelledRow> rows = read_rows(paths[place], settings, options, file.texts);
    const Index strays = remove_strays(rows);
    const std::vector<LabelledRow> distinct = without_copies(rows);
    std::string why_none;
    const std::vector<std::string> labels = positive_labels(distinct, why_none);
    for (const std::string& label : labels) {
      ProbeTask& task = file.tasks.emplace_back(task_of(rows, label, seed));
      if (!has_enough_new_texts(task)) task = task_of(distinct, label, seed);
      task.name = labels.size() == 1 ? names[place] : fmt::format("{}: {}", names[place], label);
    }
    drop_unused_texts(file);
    if (labels.empty()) {
      skipped.push_back(fmt::format("{} {}", paths[place].filename().string(), why_none));
    } else {
      files.push_back(std::move(file));
      if (strays > 0)
        skipped.push_back(fmt::format("in {}, {} rows have a label that fewer than {} have",
                                      paths[place].filename().string(), strays, least_class));
    }
  }
  if (files.empty()) bad_input("--probes gives no task: {}", skipped.empty() ? "there is no file" : skipped.front());
}

}  // namespace mechgraph
