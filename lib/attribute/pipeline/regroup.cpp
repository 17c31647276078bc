#include "attribute/pipeline/regroup.hpp"

#include "attribute/files/matrix_file.hpp"
#include "base/strings.hpp"
#include "engine/attribution_graph/influence.hpp"
#include "job/migrate/results.hpp"

namespace mechgraph {
namespace {

AttributionGraph stored_matrix(const Path& folder, const std::string& slug) {
  const Path file = folder / GraphFiles{slug}.matrix();
  return read_matrix(file, read_matrix_fingerprint(file));
}

FeaturePlace place_of_node(const GraphNode& node) {
  return {node.layer, node.position, node.index};
}

/// Of the two parts into which a group falls, the one without its most influential feature.
std::vector<FeaturePlace> split_off(const TracingModel& model, const Path& folder, const DescribedGraph& shown,
                                    const DescribedGroup& group) {
  if (group.members.size() < 2) bad_input("group {} has one feature, and cannot be split", group.group);
  const AttributionGraph graph = stored_matrix(folder, shown.slug);
  const std::vector<double> influence = influence_of(graph);
  const FeatureNames names = model.transcoders.chosen().read_names();
  const std::vector<Index> nodes = lesser_part(
      graph, influence, prune(graph, influence, {shown.node_threshold, shown.edge_threshold}),
      [&](const GraphNode& node) { return traits_in_run(names, node); }, group.members);
  std::vector<FeaturePlace> places(nodes.size());
  std::ranges::transform(nodes, places.begin(), [&](Index node) { return place_of_node(graph.nodes[node]); });
  return places;
}

/// Those of the graph's kept features that the list names.
std::vector<FeaturePlace> named_features(const TracingModel& model, const DescribedGraph& shown,
                                         const std::string& list) {
  std::vector<GraphNode> kept;
  for (const KeptNode& node : shown.nodes) {
    if (node.kind != "feature") continue;
    kept.push_back({GraphNode::Kind::feature, static_cast<std::int32_t>(node.layer),
                    static_cast<std::int32_t>(node.position), static_cast<std::int32_t>(node.index), 1});
  }
  const std::vector<TokenId> tokens(shown.tokens.size());
  const std::vector<Index> widths = column(model.transcoders.chosen().configs(), &DictionaryConfig::d_sae);
  std::vector<FeaturePlace> places;
  for (const std::string_view item : split(list, ',')) {
    const Intervention found = InterventionList(std::string(item), widths, std::ssize(tokens), 0, "features")
                                   .clamps({shown.layers, tokens, kept, {}}, {});
    if (found.empty()) bad_input("--features {}: the pruned graph has no such feature", item);
    for (const auto& clamp : found) places.push_back({clamp.layer, clamp.position, clamp.feature});
  }
  std::ranges::sort(places);
  places.erase(std::ranges::unique(places).begin(), places.end());
  return places;
}

void keep_edit(OwnFiles& files, const TracingModel& model, const DescribedGraph& shown, const GroupEdit& edit) {
  const std::string file = OwnGroups::file(shown.slug, model.transcoders.fingerprint());
  if (edit.resets) {
    files.require_replaceable(file);
    files.retire(file);
    files.remove_retired();
    return;
  }
  OwnGroups own =
      OwnGroups::read(files.folder(), shown.slug, model.transcoders.fingerprint()).value_or(OwnGroups::of(shown));
  std::optional<Index> edited;
  if (edit.group) edited = own.place_of(shown, *edit.group);
  if (!edit.features.empty()) edited = own.take_out(named_features(model, shown, edit.features));
  if (edit.split) {
    own.place_of(shown, *edit.split);
    edited = own.take_out(split_off(model, files.folder(), shown, shown.groups[*edit.split]));
  }
  if (!edit.merged.empty()) {
    std::vector<Index> places(edit.merged.size());
    std::ranges::transform(edit.merged, places.begin(), [&](Index number) { return own.place_of(shown, number); });
    edited = own.merge(places);
  }
  if (!edited) return;
  if (!edit.name.empty()) own.groups[*edited].name = trim(edit.name);
  // An edit that the graph cannot follow must not be kept, or the numbers of the next one would be unclear.
  files.require_replaceable(GraphFiles{shown.slug}.tracer());
  files.write_exactly(file, format_json_line(own) + "\n");
}

}  // namespace

Options GroupEdit::options() {
  return {integers_option("merge", merged, 0, 1 << 20, "make one group of these, such as 1,4"),
          integer_option("split", split, 0, 1 << 20, "none", "part this group in two, where its features differ most"),
          text_option("features", features, "make a new group of these, as LAYER:FEATURE,LAYER:FEATURE@POSITION"),
          integer_option("group", group, 0, 1 << 20, "none", "the group to name"),
          text_option("name", name, "the name of that group, or of the one that the edit makes"),
          flag_option("reset", resets, "forget your edits of this graph, and make as many groups automatically")};
}

void GroupEdit::check() const {
  const Index edits = std::ranges::count(
      std::array{!merged.empty(), split.has_value(), !features.empty(), group.has_value(), resets}, true);
  if (edits > 1) bad_input("give one of --merge, --split, --features, --group and --reset at a time");
  if (group && name.empty()) bad_input("--group needs --name");
  if (!name.empty() && (edits == 0 || resets)) bad_input("--name needs --group, --merge, --split or --features");
  if (!name.empty()) checked_name(name);
}

DescribedGraph find_graph(const Path& folder, const std::string& slug_or_prompt) {
  std::vector<ListedGraph> found = read_result<GraphsSummary>(ResultFolder{folder}.summary()).graphs;
  std::erase_if(found, [&](const ListedGraph& graph) {
    return !slug_or_prompt.empty() && graph.slug != slug_or_prompt && graph.prompt != slug_or_prompt;
  });
  if (found.empty()) bad_input("{} has no graph with the slug or prompt {:?}", folder.string(), slug_or_prompt);
  if (found.size() > 1)
    bad_input("{} graphs of {} could be meant. Name one by its slug, such as {}", found.size(), folder.string(),
              found.front().slug);
  return read_graph(folder, found.front().slug);
}

PromptGraphs revisit(const Communicator& comm, TracingModel& model, const Path& folder, const DescribedGraph& graph,
                     AttributeSettings settings) {
  settings.thresholds = {graph.node_threshold, graph.edge_threshold};
  settings.groups = std::ssize(graph.groups);
  GraphRequest request{folder};
  comm.agree([&] {
    find_option(settings.reading_options(), "intervene.freeze", "").set(graph.freeze);
    GraphPrompt& prompt = request.stored.emplace(graph.slug, graph.prompt);
    for (const GraphNode& node : stored_matrix(folder, graph.slug).nodes) {
      if (node.kind == GraphNode::Kind::token) prompt.tokens.push_back(node.index);
    }
    prompt.stored_matrix = read_matrix_fingerprint(folder / GraphFiles{graph.slug}.matrix());
  });
  return {comm, model, request, std::move(settings)};
}

DescribedGraph regroup(Output& out, TracingModel& model, const std::string& slug_or_prompt, const GroupEdit& edit,
                       const AttributeSettings& settings) {
  const Communicator& comm = out.comm();
  comm.agree([&] { edit.check(); });
  out.open(model.transcoders.chosen().input_files());
  DescribedGraph graph = comm.agreed([&] { return find_graph(out.folder(), slug_or_prompt); });
  comm.on_root([&] { keep_edit(out.files(), model, graph, edit); });
  revisit(comm, model, out.folder(), graph, settings).run(out);
  comm.on_root([&] { graph = read_graph(out.folder(), graph.slug); });
  return graph;
}

}  // namespace mechgraph
