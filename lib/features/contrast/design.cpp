#include "features/contrast/design.hpp"

#include <fmt/ranges.h>

#include "base/progress.hpp"
#include "base/random.hpp"
#include "base/strings.hpp"

namespace mechgraph {
namespace {

/// A stratum ends where its lengths would differ by more than this factor. It also ends, at the next change of length,
/// once it has its share of the documents. Less would leave long documents firing more within a stratum.
constexpr double widest_stratum = 1.1;
constexpr Index wanted_strata = 128;
constexpr Index least_full_stratum = 20;
/// Counts have 32 bits.
constexpr Index most_documents = Index{1} << 30;

void require_one_dictionary(const StoredDocuments& a, const StoredDocuments& b) {
  const Manifest& first = a.activations.manifest();
  const Manifest& second = b.activations.manifest();
  const bool are_known = first.inputs.are_known() && second.inputs.are_known();
  if (first.d_sae != second.d_sae || (are_known && first.inputs.dictionary.sha256 != second.inputs.dictionary.sha256)) {
    const auto named = [](const Manifest& own) {
      return own.inputs.are_known() ? own.inputs.dictionary.name : with_commas(own.d_sae) + " features";
    };
    bad_input(
        "{} and {} are runs of different dictionaries, so a feature's number means another thing in each: {}, and {}. "
        "Run one dictionary on both, or match the two with `mechgraph compare`",
        a.folder.root.string(), b.folder.root.string(), named(first), named(second));
  }
  if (!are_known)
    note("contrast: activations from elsewhere do not name their dictionary. Both must be of the same one");
}

/// Collective.
bool have_same_text(const Communicator& comm, const StoredDocuments& a, const StoredDocuments& b) {
  if (a.sources.positions != b.sources.positions) return false;
  std::uint64_t difference = 0;
  a.activations.scan_tokens([&](const Slice& slice) { difference += slice.checksum(); });
  b.activations.scan_tokens([&](const Slice& slice) { difference -= slice.checksum(); });
  comm.sum_in_place(std::span(&difference, 1));
  return difference == 0;
}

LabelQuery query_in(const StoredDocuments& run, const std::vector<std::string>& labels) {
  if (!labels.empty() && run.table.fields.empty())
    bad_input("the documents of {} have no labels. Collect them with --corpus.label-field", run.folder.root.string());
  return {run.table, labels};
}

/// The runs by their folders' names, or by their paths where the names are the same.
std::array<std::string, 2> names_of(const std::vector<const StoredDocuments*>& runs) {
  const auto name = [](const StoredDocuments* run) { return std::filesystem::canonical(run->folder.root).filename(); };
  if (name(runs[0]) != name(runs[1])) return {name(runs[0]), name(runs[1])};
  const auto within = [&](const StoredDocuments* run) {
    return std::filesystem::canonical(run->folder.root).parent_path().filename() / name(run);
  };
  return {within(runs[0]), within(runs[1])};
}

}  // namespace

ContrastDesign::ContrastDesign(const Communicator& comm, const std::vector<const StoredDocuments*>& runs,
                               const ContrastSettings& settings)
    : longest(settings.tokens.value_or(max_corpus_tokens)) {
  comm.agree([&] {
    if (runs.size() == 2) require_one_dictionary(*runs[0], *runs[1]);
  });
  const bool has_one_text = runs.size() == 1 || have_same_text(comm, *runs[0], *runs[1]);
  comm.agree([&] {
    choose_documents(runs, settings.labels, settings.against);
    const auto has_same_side = [](Placement a, Placement b) { return (a.side == 0) == (b.side == 1); };
    paired = runs.size() == 2 && has_one_text && std::ranges::equal(placements[0], placements[1], has_same_side);
    if (paired && runs[0]->activations.fingerprint() == runs[1]->activations.fingerprint())
      bad_input("{} and {} have the very same activations", runs[0]->folder.root.string(),
                runs[1]->folder.root.string());
    paired ? pair_up(settings.seed) : stratify_by_length(runs, settings.seed);
  });
}

void ContrastDesign::choose_documents(const std::vector<const StoredDocuments*>& runs,
                                      const std::vector<std::string>& labels, const std::vector<std::string>& against) {
  const bool has_one_run = runs.size() == 1;
  if (has_one_run && labels.empty())
    bad_input("a contrast within one run needs --label, such as --label source=forum. Or give two runs");
  const bool is_against_the_rest = has_one_run && against.empty();
  const std::array queries{query_in(*runs.front(), labels), query_in(*runs.back(), against.empty() ? labels : against)};
  const Index on_both = place_documents(runs, queries, is_against_the_rest);
  for (const Index side : {0, 1}) {
    const std::string chosen = side == 1 && is_against_the_rest ? "the rest" : queries[side].text();
    sides[side].name = has_one_run ? chosen : trim(names_of(runs)[side] + " " + chosen);
  }
  if (is_against_the_rest && sides[1].documents == 0) {
    bad_input("every document has {}, so there is nothing to contrast it with. Choose a label that only some have",
              sides[0].name);
  }
  const std::string left_out =
      on_both == 0 ? "" : fmt::format("{} documents are on both sides, and are left out", with_commas(on_both));
  for (const ContrastSide& side : sides) {
    if (side.documents >= least_side) continue;
    bad_input("the side \"{}\" has {} document{}, and a test needs at least {}{}{}", side.name, side.documents,
              side.documents == 1 ? "" : "s", least_side, on_both == 0 ? "" : ". ", left_out);
  }
  if (on_both > 0) note("contrast: " + left_out);
}

Index ContrastDesign::place_documents(const std::vector<const StoredDocuments*>& runs,
                                      const std::array<LabelQuery, 2>& queries, bool is_against_the_rest) {
  Index on_both = 0;
  for (std::size_t place = 0; place < runs.size(); ++place) {
    const StoredDocuments& run = *runs[place];
    if (run.count() > most_documents)
      bad_input("{} has more than {} documents", run.folder.root.string(), with_commas(most_documents));
    std::vector<Placement>& own = placements.emplace_back(run.count());
    for (Index document = 0; document < run.count(); ++document) {
      const bool is_first = place == 0 && queries[0].matches(run.labels(document));
      const bool is_second =
          is_against_the_rest ? !is_first : &run == runs.back() && queries[1].matches(run.labels(document));
      on_both += is_first && is_second ? 1 : 0;
      if (is_first == is_second || run.positions(document).size() == 0) continue;
      const std::int8_t side = is_first ? 0 : 1;
      own[document].side = side;
      sides[side].documents += 1;
      sides[side].tokens += std::min(run.positions(document).size(), longest);
    }
  }
  return on_both;
}

void ContrastDesign::stratify_by_length(const std::vector<const StoredDocuments*>& runs, Index seed) {
  struct Placed {
    Index length;
    Placement* placement;
  };
  std::vector<Placed> all;
  all.reserve(sides[0].documents + sides[1].documents);
  for (std::size_t place = 0; place < runs.size(); ++place) {
    for (Index document = 0; document < runs[place]->count(); ++document) {
      Placement& placement = placements[place][document];
      if (placement.side >= 0) all.push_back({std::min(runs[place]->positions(document).size(), longest), &placement});
    }
  }
  std::ranges::stable_sort(all, {}, &Placed::length);
  const Index full = std::max(least_full_stratum, std::ssize(all) / wanted_strata);
  for (auto first = all.begin(), end = first; first != all.end(); first = end) {
    std::vector<std::int8_t> shuffled;
    for (; end != all.end() && end->length <= widest_stratum * first->length; ++end) {
      if (end - first >= full && end->length != end[-1].length) break;
      shuffled.push_back(end->placement->side);
    }
    const std::array<Index, 2> sizes{std::ranges::count(shuffled, 0), std::ranges::count(shuffled, 1)};
    if (sizes[0] == 0 || sizes[1] == 0) continue;
    Random(seed, "contrast", first->length).shuffle(shuffled);
    for (auto each = first; each != end; ++each) {
      each->placement->shuffled = shuffled[each - first];
      each->placement->stratum = static_cast<std::int16_t>(strata.size());
    }
    strata.push_back(sizes);
    for (const Index side : {0, 1}) sides[side].matched += sizes[side];
  }
  const auto information = [](Index a, Index b) { return static_cast<double>(a) * b / std::max<Index>(a + b, 1); };
  efficiency = 0;
  for (const auto& [size, size_against] : strata)
    efficiency += information(size, size_against) / information(sides[0].documents, sides[1].documents);
}

void ContrastDesign::pair_up(Index seed) {
  placements.pop_back();
  Random random(seed, "contrast");
  for (Placement& placement : placements.front()) {
    placement.shuffled = static_cast<std::int8_t>(random.below(2));
    placement.stratum = 1;
  }
  strata.push_back({1, 1});
  for (ContrastSide& side : sides) side.matched = side.documents;
}

}  // namespace mechgraph
