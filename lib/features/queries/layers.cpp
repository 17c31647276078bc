#include "features/queries/layers.hpp"

#include <deque>
#include <ranges>

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "base/version.hpp"
#include "features/queries/compare.hpp"
#include "features/results/lineage.hpp"
#include "io/csv.hpp"
#include "io/set_file.hpp"

namespace mechgraph {
namespace {

/// The members of one block keep the set's order.
std::vector<SetMember> members_by_layer(const Path& set) {
  std::vector<SetMember> members = read_set(set, run_set_format);
  if (members.empty()) bad_input("{} is no set of runs. To compare two runs, name both", set.string());
  if (members.size() < 2) bad_input("the set {} has only one run", set.string());
  std::ranges::stable_sort(members, {}, [](const SetMember& member) {
    const std::vector<std::string_view> parts = split(member.hook, '.');
    return parts.size() > 1 ? parse_integer(parts[1]).value_or(0) : 0;
  });
  return members;
}

/// A feature's counterpart is a match that beats the decoys, or that chooses it too.
FamilyMatches counterparts(const std::vector<Correspondence>& matches, const Families& own, const Families& other) {
  FamilyMatches found{own.labels};
  for (const Correspondence& match : matches)
    found.other.push_back(match.mutual || match.relation != Relation::none ? other.labels[match.best.item] : -1);
  return found;
}

std::string lineage_table(const Json& lineage) {
  std::string text = csv_row({"run", "hook", "family", "name", "size", "origin", "fate", "next"});
  for (const Json& layer : lineage.at("layers")) {
    std::map<Index, std::string> next;
    for (const Json& link : layer.at("links")) {
      std::string& list = next[link.at("from")];
      list += (list.empty() ? "" : " ") + link.at("to").dump();
    }
    for (const Json& family : layer.at("families")) {
      text += csv_row({layer.at("run"), layer.at("hook"), family.at("family").dump(), family.at("name"),
                       family.at("size").dump(), family.at("origin"), family.at("fate"), next[family.at("family")]});
    }
  }
  return text;
}

/// What is kept of each pair of layers, on the root.
class LayerChain {
 public:
  void add(const RunMatches& matches, const std::string& file) {
    if (families_.empty()) families_.push_back(matches.families_a);
    families_.push_back(matches.families_b);
    links_.push_back(link_families(counterparts(matches.features.of_a, matches.families_a, matches.families_b),
                                   counterparts(matches.features.of_b, matches.families_b, matches.families_a)));
    Json& pair = pairs_.emplace_back(count_relations(matches));
    pair["file"] = file;
  }

  Json lineage(const std::vector<SetMember>& members, const std::vector<std::string>& fingerprints) const {
    Json lineage{{"format", lineage_format}, {"version", format_version}};
    std::vector<Json> followed = follow_families(column(families_, &Families::labels), links_);
    for (std::size_t i = 0; i < members.size(); ++i) {
      for (Json& family : followed[i]) family["name"] = families_[i].names.at(family["family"]);
      Json links = Json::array();
      for (const auto& [from, to, forward, backward] : i < links_.size() ? links_[i] : std::vector<FamilyLink>())
        links.push_back({{"from", from}, {"to", to}, {"forward", forward}, {"backward", backward}});
      lineage["layers"].push_back({{"run", members[i].name},
                                   {"hook", members[i].hook},
                                   {"fingerprint", fingerprints[i]},
                                   {"families", followed[i]},
                                   {"links", links},
                                   {"matches", i < pairs_.size() ? pairs_[i] : Json()}});
    }
    return lineage;
  }

 private:
  std::vector<Families> families_;
  std::vector<std::vector<FamilyLink>> links_;
  std::vector<Json> pairs_;
};

}  // namespace

Json compare_layers(Output& out, const Path& set, const CompareSettings& settings) {
  const Communicator& comm = out.comm();
  const std::vector<SetMember> members = comm.agreed([&] { return members_by_layer(set); });
  const Path folder = out.folder() == set ? RunFolder{}.comparisons() : "";
  const auto file_of = [](Index pair) { return fmt::format("{:02}-to-{:02}.csv", pair, pair + 1); };
  const auto families_beside = [&](Index pair) { return (folder / file_of(pair)).replace_extension(".families.csv"); };
  std::vector<Path> inputs;
  std::vector<std::string> fingerprints;
  comm.on_root([&] {
    for (const SetMember& member : members) {
      const RunReader run(set / member.name);
      RunMatches::check(run, run, settings);
      inputs.push_back(run.folder.graphs());
      fingerprints.push_back(families_fingerprint(run));
    }
  });
  out.open(inputs);
  comm.on_root([&] {
    std::vector<Path> names{folder / lineage_file, folder / "lineage.csv"};
    for (Index pair = 0; pair < max_set_members; ++pair)
      names.insert(names.end(), {folder / file_of(pair), families_beside(pair)});
    for (const Path& name : names | std::views::take(2 * members.size())) out.files().claim(name);
    for (const Path& name : names) out.files().retire(name);
  });

  LayerChain chain;
  std::deque<RunReader> runs;
  for (Index i = 0; i < std::ssize(members); ++i) {
    comm.agree([&] { runs.emplace_back(set / members[i].name); });
    if (i == 0) continue;
    note(fmt::format("compare: {} with {}", members[i - 1].name, members[i].name));
    const RunMatches matches(comm, runs.front(), runs.back(), settings);
    comm.on_root([&] {
      out.files().write(folder / file_of(i - 1), feature_matches_table(matches));
      out.files().write(families_beside(i - 1), family_matches_table(matches));
      chain.add(matches, file_of(i - 1));
    });
    runs.pop_front();
  }
  Json lineage;
  comm.on_root([&] {
    lineage = chain.lineage(members, fingerprints);
    out.files().write(folder / "lineage.csv", lineage_table(lineage));
    out.files().write(folder / lineage_file, format_json_line(lineage) + "\n");
  });
  return lineage;
}

}  // namespace mechgraph
