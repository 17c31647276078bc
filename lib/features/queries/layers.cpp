#include "features/queries/layers.hpp"

#include <fmt/ranges.h>

#include <deque>

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "features/queries/compare.hpp"
#include "io/csv.hpp"
#include "io/set_file.hpp"
#include "job/migrate/results.hpp"

namespace mechgraph {
namespace {

constexpr const char* lineage_table_file = "lineage.csv";

/// Where a hook lies in the model. All hooks of the residual stream are of one kind.
struct HookPlace {
  explicit HookPlace(const std::string& hook) : kind(hook) {
    const std::vector<std::string_view> parts = split(hook, '.');
    if (parts.size() < 3) return;
    block = parse_integer(parts[1]).value_or(0);
    kind = fmt::to_string(fmt::join(parts.begin() + 2, parts.end(), "."));
    constexpr std::array stream{"hook_resid_pre", "hook_resid_mid", "hook_resid_post"};
    step = std::ranges::find(stream, kind) - stream.begin();
    if (step < std::ssize(stream)) kind = "resid";
  }

  std::string kind;
  Index block = 0;
  /// The hook's order within its block.
  Index step = 0;
};

struct SetLayer {
  SetMember member;
  /// With that of a transcoder's output.
  HookPlace place;
  std::string families;
  /// A hash of all that the layer's tables show.
  std::string fingerprint;
};

/// By kind of hook, and then by depth. Members at one hook keep the set's order.
std::vector<SetLayer> layers_of(const Path& set, const CompareSettings& settings) {
  std::vector<SetLayer> layers;
  for (const SetMember& member : read_set(set, run_set_format)) {
    const RunReader run(set / member.name);
    RunMatches::check(run, run, settings);
    HookPlace place(member.hook);
    if (const auto& predicted = run.summary.inputs.output_hook) place.kind += " to " + HookPlace(*predicted).kind;
    const Json shown{member.name, member.hook, families_fingerprint(run), run.map(run.main_kernel()).families.names,
                     run.given_names.features()};
    layers.push_back({member, place, families_fingerprint(run), format_json_line(shown)});
  }
  if (layers.empty()) bad_input("{} is no set of runs. To compare two runs, name both", set.string());
  std::ranges::stable_sort(layers, {}, [](const SetLayer& layer) {
    return std::tie(layer.place.kind, layer.place.block, layer.place.step);
  });
  return layers;
}

/// A feature's counterpart is a match that beats the decoys, or that chooses it too.
FamilyMatches counterparts(const std::vector<Correspondence>& matches, const Families& own, const Families& other) {
  FamilyMatches found{own.labels};
  for (const Correspondence& match : matches) {
    const bool counts = match.mutual || match.relation != Relation::none;
    found.other.push_back(counts ? other.labels[match.best.item] : -1);
    found.is_mutual.push_back(match.mutual);
  }
  return found;
}

std::string lineage_table(const Lineage& lineage) {
  std::string text = csv_row({"run", "hook", "family", "name", "size", "origin", "fate", "next"});
  for (const LineageLayer& layer : lineage.layers) {
    std::map<Index, std::vector<Index>> next;
    for (const FamilyLink& link : layer.links) next[link.from].push_back(link.to);
    for (const FollowedFamily& each : layer.families) {
      text += csv_row({layer.run, layer.hook, std::to_string(each.family), each.name, std::to_string(each.size),
                       each.origin, each.fate, fmt::to_string(fmt::join(next[each.family], " "))});
    }
  }
  return text;
}

/// The tables of the layer in that place with the next.
struct PairTables {
  explicit PairTables(Index place)
      : features(fmt::format("{:02}-to-{:02}.csv", place, place + 1)),
        families(Path(features).replace_extension(".families.csv")) {}

  std::string features, families;
};

class LayerComparison {
 public:
  /// Collective.
  LayerComparison(Output& out, const Path& set, const CompareSettings& settings)
      : out_(&out),
        set_(set),
        folder_(out.folder() == set ? RunFolder{}.comparisons() : ""),
        settings_(settings),
        layers_(out.comm().agreed([&] { return layers_of(set, settings); })) {}

  /// Collective. Returns the path of lineage.json.
  Path ensure() {
    Stage stage{"compare", folder_ / lineage_file, fingerprint()};
    stage.make = [&](const Target& target) { make(target, stage.fingerprint); };
    stage.repeats_if_forced = true;
    stage.views = {folder_ / lineage_table_file};
    for (Index place = 0; place < max_set_members; ++place) {
      // A set that has changed may have had other pairs.
      std::vector<std::string>& names = has_next(place) ? stage.views : stage.dependents;
      names.insert(names.end(), {folder_ / PairTables(place).features, folder_ / PairTables(place).families});
    }
    if (stage.views.size() == 1) {
      throw AgreedError(
          fmt::format("the set {} has no two runs at one kind of hook, so it has no layers to follow", set_.string()));
    }
    JobPlan plan{.other_inputs = {set_}};
    for (const SetLayer& layer : layers_) plan.texts.push_back(RunFolder{set_ / layer.member.name}.graphs());
    out_->start(plan);
    out_->ensure({stage});
    return out_->folder() / stage.file;
  }

 private:
  bool has_next(Index place) const {
    return place + 1 < std::ssize(layers_) && layers_[place].place.kind == layers_[place + 1].place.kind;
  }

  std::string fingerprint() {
    return fingerprint_of(fmt::to_string(fmt::join(column(layers_, &SetLayer::fingerprint), "")), settings_.options());
  }

  /// Collective. It holds two runs at a time.
  void make(const Target& target, const std::string& fingerprint) const {
    const Communicator& comm = out_->comm();
    const auto write = [&](const std::string& name, const std::string& text) {
      write_file(out_->target(folder_ / name), text);
    };
    Lineage lineage{.fingerprint = fingerprint};
    std::deque<RunReader> runs;
    for (Index place = 0; place < std::ssize(layers_); ++place) {
      const SetLayer& layer = layers_[place];
      if (runs.size() == 2) runs.pop_front();
      comm.agree([&] {
        const RunReader& run = runs.emplace_back(set_ / layer.member.name);
        lineage.layers.push_back({layer.member.name, layer.member.hook, layer.families,
                                  families_to_follow(run.map(run.main_kernel()).families)});
      });
      if (place == 0 || !has_next(place - 1)) continue;
      LineageLayer& earlier = lineage.layers[place - 1];
      note(fmt::format("compare: {} with {}", earlier.run, layer.member.name));
      const RunMatches matches(comm, runs.front(), runs.back(), settings_);
      comm.on_root([&] {
        const PairTables tables(place - 1);
        write(tables.features, feature_matches_table(matches));
        write(tables.families, family_matches_table(matches));
        earlier.matches = count_relations(matches, tables.features);
        link_layers(
            earlier, lineage.layers[place], counterparts(matches.features.of_a, matches.families_a, matches.families_b),
            counterparts(matches.features.of_b, matches.families_b, matches.families_a), settings_.significance);
      });
    }
    comm.on_root([&] {
      write(lineage_table_file, lineage_table(lineage));
      write_file(target, format_json_line(lineage) + "\n");
    });
  }

  Output* out_;
  Path set_;
  /// Relative to the output's folder.
  Path folder_;
  CompareSettings settings_;
  std::vector<SetLayer> layers_;
};

}  // namespace

Lineage compare_layers(Output& out, const Path& set, const CompareSettings& settings) {
  const Path file = LayerComparison(out, set, settings).ensure();
  Lineage lineage;
  out.comm().on_root([&] { lineage = read_result<Lineage>(file); });
  return lineage;
}

}  // namespace mechgraph
