#include "features/activations/sources.hpp"

#include <fmt/ranges.h>

#include <map>
#include <ranges>

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "io/utf8.hpp"
#include "job/ranks/pieces.hpp"
#include "job/storage/hdf5_writer.hpp"
#include "load/text/unicode_forms.hpp"

namespace mechgraph {
namespace {

constexpr Index held_documents = 1024;

/// Collective. The sources of one shard for each rank, in order.
std::vector<DocumentSource> read_round(const Communicator& comm, const Corpus& corpus, Index first_shard) {
  Json mine = Json::array();
  comm.agree([&] {
    if (first_shard + comm.rank() >= corpus.shard_count()) return;
    for (const auto& [tokens, number, labels] : corpus.read_sources(first_shard + comm.rank()))
      mine.push_back(Json::array({tokens, number, labels}));
  });
  std::vector<DocumentSource> all;
  for (const Json& source : all_gather_json(comm, mine)) all.push_back({source[0], source[1], source[2]});
  return all;
}

}  // namespace

std::string LabelTable::text(Index label) const {
  return printable(fmt::format("{}={}", fields[labels[label].field], labels[label].value));
}

namespace {

/// For an error: the first values of each field.
std::string some_labels(const LabelTable& table) {
  std::vector<std::string> known;
  for (Index field = std::ssize(table.fields) - 1; field >= 0; --field) {
    std::vector<std::string> values;
    for (const Label& label : table.labels) {
      if (label.field == field && values.size() <= 12)
        values.push_back(values.size() < 12 ? printable(label.value) : "...");
    }
    known.push_back(fmt::format("{} is one of {}", printable(table.fields[field]), fmt::join(values, ", ")));
  }
  return fmt::to_string(fmt::join(known, "; "));
}

}  // namespace

Index LabelTable::find(std::string_view wanted) const {
  const std::size_t equals = wanted.find('=');
  const std::string whole = equals == std::string_view::npos
                                ? ""
                                : fmt::format("{}={}", trim(wanted.substr(0, equals)), trim(wanted.substr(equals + 1)));
  for (const bool minds_case : {true, false}) {
    const auto is_same = [&](std::string_view a, std::string_view b) {
      return minds_case ? a == b : lower_case(a) == lower_case(b);
    };
    std::vector<Index> found;
    for (Index label = 0; label < std::ssize(labels); ++label) {
      if (is_same(text(label), whole) || is_same(labels[label].value, trim(wanted))) found.push_back(label);
    }
    if (found.size() == 1) return found.front();
    if (!found.empty())
      bad_input("the label {} may be {} or {}. Write it as one of those", printable(wanted), text(found[0]),
                text(found[1]));
  }
  bad_input("no document has the label {}: {}. For another field, run again with --corpus.label-field",
            printable(wanted), some_labels(*this));
}

LabelQuery::LabelQuery(const LabelTable& table, const std::vector<std::string>& labels) {
  for (const std::string& text : labels) {
    const Index label = table.find(to_nfc(text));
    wanted_[table.labels[label].field][label] = table.text(label);
  }
}

bool LabelQuery::matches(std::span<const std::int32_t> labels) const {
  return std::ranges::all_of(wanted_, [&](const auto& field) { return field.second.contains(labels[field.first]); });
}

std::string LabelQuery::text() const {
  std::vector<std::string> fields;
  fields.reserve(wanted_.size());
  for (const auto& field : wanted_)
    fields.push_back(fmt::to_string(fmt::join(std::views::values(field.second), " or ")));
  return fmt::to_string(fmt::join(fields, ", "));
}

TracedSources::TracedSources(const Communicator& comm, const Corpus& corpus, Index tokens)
    : table{corpus.label_fields()} {
  std::map<std::pair<std::int32_t, std::string>, std::int32_t> ids;
  const auto add = [&](const DocumentSource& source, Index end) {
    const double share = static_cast<double>(end - sources.positions.back()) / tokens;
    sources.positions.push_back(end);
    sources.numbers.push_back(source.number);
    for (std::int32_t field = 0; field < std::ssize(source.labels); ++field) {
      const std::string& value = source.labels[field];
      const std::int32_t id = value.empty() ? -1 : ids.try_emplace({field, value}, ids.size()).first->second;
      if (id == std::ssize(table.labels)) table.labels.push_back({field, value});
      if (id >= 0) table.labels[id].share += share;
      sources.labels.push_back(id);
    }
  };

  Progress progress("sources", "tokens", tokens);
  Index position = 0;
  for (Index shard = 0; shard < corpus.shard_count() && position < tokens; shard += comm.size()) {
    comm.stop_if_requested();
    for (const DocumentSource& source : read_round(comm, corpus, shard)) {
      if (position == tokens) break;
      position = std::min(position + source.tokens, tokens);
      if (comm.is_root()) add(source, position);
    }
    progress.update(position);
  }
  if (position < tokens)
    throw AgreedError("the corpus now gives fewer tokens than the activations have. Collect again into another --out");
}

void TracedSources::write(const Target& target, const std::string& fingerprint, const std::string& activations) const {
  Hdf5Writer file(Communicator::self(), target, sources_format);
  file.write("document_offsets", sources.positions);
  file.write("document_numbers", sources.numbers);
  file.write("document_labels", sources.labels, std::ssize(table.fields));
  file.write_texts("fields", table.fields);
  file.write("label_fields", column(table.labels, &Label::field));
  file.write_texts("label_values", column(table.labels, &Label::value));
  file.write("label_shares", column(table.labels, &Label::share));
  file.set_attribute("fingerprint", fingerprint);
  file.set_attribute("activations", activations);
  file.commit();
}

SourceFile::SourceFile(const Path& path) : file_(path, sources_format), table_{file_.read_texts("fields")} {
  const std::vector<std::string> values = file_.read_texts("label_values");
  const auto fields = file_.read<std::int32_t>("label_fields", {0, std::ssize(values)});
  const auto shares = file_.read<double>("label_shares", {0, std::ssize(values)});
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (fields[i] < 0 || fields[i] >= std::ssize(table_.fields)) file_.refuse_as_damaged();
    table_.labels.push_back({fields[i], values[i], shares[i]});
  }
}

std::optional<SourceFile> SourceFile::open(const Path& path) {
  return std::filesystem::exists(path) ? std::optional(SourceFile(path)) : std::nullopt;
}

void SourceFile::load(Index position) {
  const Index documents = file_.length("document_numbers");
  const auto ends_before = [&](Index row) {
    return file_.read<Index>("document_offsets", {row + 1, row + 2}).front() <= position;
  };
  const Index first = *std::ranges::partition_point(std::views::iota(Index{0}, documents), ends_before);
  held_ = read({first, std::min(first + held_documents, documents)});
  last_ = 0;
  if (position < held_.positions.front()) file_.refuse_as_damaged();
}

Sources SourceFile::read(Range documents) const {
  Sources found{file_.read_offsets("document_offsets", documents), file_.read<Index>("document_numbers", documents),
                file_.read<std::int32_t>("document_labels", documents)};
  const auto is_label = [&](std::int32_t id) { return id >= -1 && id < std::ssize(table_.labels); };
  if (documents.size() == 0 || std::ssize(found.labels) != documents.size() * std::ssize(table_.fields) ||
      !std::ranges::all_of(found.labels, is_label)) {
    file_.refuse_as_damaged();
  }
  return found;
}

Sources SourceFile::read_all(Index tokens) const {
  Sources all = read({0, file_.length("document_numbers")});
  if (all.positions.front() != 0 || all.positions.back() != tokens) file_.refuse_as_damaged();
  return all;
}

SourceFile::Entry SourceFile::at(Index position) {
  if (position < held_.positions.front() || position >= held_.positions.back()) load(position);
  if (position < held_.positions[last_] || position >= held_.positions[last_ + 1])
    last_ = std::ranges::upper_bound(held_.positions, position) - held_.positions.begin() - 1;
  const std::size_t width = table_.fields.size();
  return {{held_.positions[last_], held_.positions[last_ + 1]},
          held_.numbers[last_],
          std::span(held_.labels).subspan(last_ * width, width)};
}

}  // namespace mechgraph
