#include "features/queries/compare.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "features/kernels/role.hpp"
#include "features/results/run_reader.hpp"
#include "io/csv.hpp"
#include "parallel/partition.hpp"

namespace mechgraph {
namespace {

/// One run's features or families.
struct Side {
  FeatureMap map;
  std::vector<std::int32_t> ids;
};

/// Both directions.
struct Comparison {
  std::vector<Correspondence> of_a;
  std::vector<Correspondence> of_b;
};

/// Numbers the texts of tokens, so that two tokenizers agree wherever they cut alike.
class SharedTokens {
 public:
  FeatureMap renumber(const FeatureMap& map, const Vocabulary& vocabulary) {
    FeatureMap renumbered;
    for (Index row = 0; row < map.rows(); ++row) {
      std::vector<MapEntry> entries(map[row].begin(), map[row].end());
      for (MapEntry& entry : entries) {
        const auto next = static_cast<TokenId>(numbers_.size());
        const TokenId number = numbers_.try_emplace(vocabulary.text(token_of(entry.key)), next).first->second;
        entry.key = role_key(role_of(entry.key), number);
      }
      merge_keys(entries);
      renumbered.push_back(entries);
    }
    return renumbered;
  }

 private:
  std::unordered_map<std::string, TokenId> numbers_;
};

/// Collective.
Side features_of(const Communicator& comm, const RunReader& run, SharedTokens& tokens) {
  const Range rows = BlockPartition{run.graphs.size(), comm.size()}.range(comm.rank());
  const FeatureMap mine = comm.agreed([&] { return map_graphs(run.graphs, rows, find_kernel(role_kernel), {}); });
  return {tokens.renumber(comm.all_gather(mine), run.vocabulary), run.feature_ids};
}

Side families_of(const Side& features, const Families& families) {
  Side side{group_means(features.map, families.labels), std::vector<std::int32_t>(families.size())};
  std::iota(side.ids.begin(), side.ids.end(), 0);
  return side;
}

/// Collective.
Comparison compare(const Communicator& comm, const Side& a, const Side& b, const CompareSettings& settings) {
  const std::vector<BestMatch> a_in_b = best_matches(comm, a.map, b.map, settings.null);
  const std::vector<BestMatch> b_in_a = best_matches(comm, b.map, a.map, settings.null);
  return {correspondences(a.map, b.map, a_in_b, b_in_a, settings.significance),
          correspondences(b.map, a.map, b_in_a, a_in_b, settings.significance)};
}

Json count_relations(const Comparison& comparison) {
  Json counts;
  for (const auto& [key, all] : {std::pair{"a", &comparison.of_a}, {"b", &comparison.of_b}}) {
    counts[key]["total"] = all->size();
    for (std::size_t i = 0; i < relation_names.size(); ++i) {
      counts[key][relation_names[i]] = std::ranges::count(*all, static_cast<Relation>(i), &Correspondence::relation);
    }
  }
  return counts;
}

using Cells = std::vector<std::string>;

/// `more` adds cells to the row of an item.
std::string match_table(Cells header, const Side& a, const Side& b, const Comparison& comparison,
                        const std::function<Cells(Index)>& more) {
  header.insert(header.begin() + 1, {"match", "similarity", "mutual", "p_value", "relation", "parts"});
  std::string text = csv_row(header);
  for (Index item = 0; item < std::ssize(a.ids); ++item) {
    const Correspondence& found = comparison.of_a[item];
    std::vector<std::int32_t> parts = found.parts;
    for (std::int32_t& part : parts) part = b.ids[part];
    Cells cells{fmt::to_string(a.ids[item]),
                fmt::to_string(found.best.item < 0 ? -1 : b.ids[found.best.item]),
                fmt::format("{:.6g}", found.best.similarity),
                fmt::to_string(found.mutual),
                fmt::format("{:.4g}", found.best.p_value),
                std::string(relation_names[static_cast<std::size_t>(found.relation)]),
                fmt::to_string(fmt::join(parts, " "))};
    std::ranges::copy(more(item), std::back_inserter(cells));
    text += csv_row(cells);
  }
  return text;
}

/// A family's name, its match's, and the share of its members whose own match lies in that family.
std::function<Cells(Index)> family_cells(const Families& a, const Families& b, const Comparison& features,
                                         const Comparison& families) {
  return [&, members = members_of(a.labels)](Index family) {
    const std::int32_t match = families.of_a[family].best.item;
    const auto follows = [&](Index row) {
      const Correspondence& found = features.of_a[row];
      return found.relation != Relation::none && b.labels[found.best.item] == match;
    };
    const double following = std::ranges::count_if(members[family], follows);
    return Cells{fmt::to_string(members[family].size()), fmt::format("{:.3f}", following / std::ssize(members[family])),
                 a.names[family], match < 0 ? "" : b.names[match]};
  };
}

void check(const RunReader& a, const RunReader& b, const CompareSettings& settings) {
  if (settings.significance * (settings.null.samples + 1) < 1 - 1e-9) {
    bad_input("with {} null samples no p-value can be as low as {}. Raise --null.samples or --significance",
              settings.null.samples, settings.significance);
  }
  if (!a.vocabulary.is_known() || !b.vocabulary.is_known()) {
    bad_input(
        "the activations of {} came without a vocabulary.json, so its tokens cannot be matched with the other run's. "
        "Add one, and run it again",
        (a.vocabulary.is_known() ? b : a).folder.root.string());
  }
}

}  // namespace

Options CompareSettings::options() {
  return {seed_option(null.seed), integer_option("null.samples", null.samples, 1, 100'000, "dictionaries of decoys"),
          number_option("significance", significance, 0, 1, "the highest p-value at which a match counts")};
}

Json compare_runs(const Communicator& comm, const Path& run_a, const Path& run_b, const CompareSettings& settings,
                  const Destination& out) {
  const auto open = [&](const Path& run) { return comm.agreed([&] { return RunReader(run); }); };
  const RunReader a = open(run_a);
  const RunReader b = open(run_b);
  const Path families_out = Path(out.folder).replace_extension(".families.csv");
  std::optional<OwnFile> features_file;
  std::optional<OwnFile> families_file;
  comm.on_root([&] {
    check(a, b, settings);
    const std::vector<Path> inputs{a.folder.graphs(), b.folder.graphs()};
    features_file.emplace(out, "mechgraph.comparison", inputs);
    families_file.emplace(Destination{families_out, out.force}, "mechgraph.comparison", inputs);
  });
  SharedTokens tokens;
  const Side features_a = features_of(comm, a, tokens);
  const Side features_b = features_of(comm, b, tokens);
  const Comparison features = compare(comm, features_a, features_b, settings);

  const auto read_families = [&](const RunReader& run) {
    return comm.agreed([&] { return run.map(run.main_kernel()).families; });
  };
  const Families families_a = read_families(a);
  const Families families_b = read_families(b);
  const Side means_a = families_of(features_a, families_a);
  const Side means_b = families_of(features_b, families_b);
  const Comparison families = compare(comm, means_a, means_b, settings);
  comm.on_root([&] {
    // So that a kill leaves no old families beside the new features.
    families_file.value().remove();
    write_file(features_file.value().target(),
               match_table({"feature"}, features_a, features_b, features, [](Index) { return Cells(); }));
    write_file(families_file.value().target(),
               match_table({"family", "size", "members_following", "name", "match_name"}, means_a, means_b, families,
                           family_cells(families_a, families_b, features, families)));
  });
  return {{"features", count_relations(features)},
          {"file", out.folder},
          {"families", count_relations(families)},
          {"families_file", families_out}};
}

}  // namespace mechgraph
