#include "attribute/pipeline/attribute.hpp"

#include <ranges>

#include "attribute/files/matrix_file.hpp"
#include "attribute/pipeline/spread_rows.hpp"
#include "attribute/results/experiments.hpp"
#include "attribute/results/graph_documents.hpp"
#include "base/progress.hpp"
#include "base/strings.hpp"
#include "engine/attribution_graph/row_sweep.hpp"
#include "io/hash.hpp"
#include "io/ini.hpp"
#include "io/published_paths.hpp"
#include "job/migrate/attributions.hpp"

namespace mechgraph {
namespace {

constexpr Index largest_for_neuronpedia = Index{100} << 20;

}  // namespace

PromptGraphs::PromptGraphs(const Communicator& comm, TracingModel& model, const GraphRequest& request,
                           AttributeSettings settings)
    : comm_(comm),
      settings_(std::move(settings)),
      folder_(request.folder),
      model_(&model),
      names_(comm.agreed([&] { return transcoders().chosen().read_names(); })),
      prompts_(comm.root_first([&] {
        return request.stored ? GraphPrompts{{*request.stored}}
                              : read_prompts(request.prompt, settings_, model.files(), model.tokenizer);
      })) {
  Index most_groups = settings_.groups;
  comm.agree([&] {
    const std::string of_transcoders = transcoders().fingerprint();
    for (GraphPrompt& prompt : prompts_.all) {
      prompt.own_groups = OwnGroups::read(folder_, prompt.slug, of_transcoders);
      if (prompt.own_groups) most_groups = std::max(most_groups, std::ssize(prompt.own_groups->groups));
    }
  });
  const auto length_of = [](const GraphPrompt& each) { return std::ssize(each.tokens); };
  const auto [shortest, longest] = std::ranges::minmax(prompts_.all, {}, length_of);
  std::vector<std::string> hosted;
  for (const ChosenDictionaries::Member& member : transcoders().chosen().members()) {
    hosted.push_back(member.dictionary.neuronpedia);
    context_size_ = std::min(context_size_, member.dictionary.recipe.context_size);
  }
  comm.agree([&] {
    neuronpedia_ = NeuronpediaUpload(settings_.neuronpedia_model, settings_.neuronpedia_details, hosted);
    const std::vector<Index> widths = column(transcoders().chosen().configs(), &DictionaryConfig::d_sae);
    for (const std::string& text : settings_.interventions) {
      if (std::ranges::count(interventions_, text, &InterventionList::text) == 0)
        interventions_.emplace_back(text, widths, length_of(shortest), most_groups);
    }
    memory_ = model.plan(length_of(longest), longest.description());
  });
  // The result of one typed prompt says so itself.
  if (!request.prompt && !request.stored && length_of(longest) > context_size_)
    warn(fmt::format("{:?}: {}", shortened(longest.text, 60), context_caveat(length_of(longest), context_size_)));
  if (!neuronpedia_.model.empty() && neuronpedia_.details.empty() && neuronpedia_.source_set.empty())
    note(fmt::format("neuronpedia: it is not known to host these transcoders for {}, so it will show no contexts",
                     neuronpedia_.model));
  settings_.model = transcoders().chosen().model().resolved;
  settings_.transcoders = settings_.transcoders.anchored();
  comm.agree([&] {
    // A graph that is only revisited leaves the folder's config as it is.
    if (!request.stored)
      config_ = format_config("job", request.prompt ? "attribute PROMPT" : "attribute",
                              without_machine_options(settings_.options()), {});
    names_fingerprint_ = names_.fingerprint();
  });
  folder_fingerprint_ = fingerprint_of(transcoders().fingerprint(), {settings_.compute.precision_option()});
  matrix_options_ = fingerprint_of("", settings_.matrix_options());
  reading_options_ = fingerprint_of(names_fingerprint_ + neuronpedia_.source_set, settings_.reading_options());
}

JobCost PromptGraphs::cost(Output& preview, const Machine& machine) const {
  preview.start(plan());
  const GraphCost each(transcoders(), memory_, settings_, machine);
  JobCost cost;
  for (const GraphPrompt& prompt : prompts_.all) {
    const std::vector<Index> due = preview.due(stages_of(prompt));
    const auto is_due = [&](Index place) { return std::ranges::binary_search(due, place); };
    const Index experiments = std::ranges::count_if(due, [](Index place) { return place >= 2; });
    if (!due.empty()) each.add(std::ssize(prompt.tokens), {is_due(0), is_due(1), experiments}, cost);
  }
  return cost;
}

std::string PromptGraphs::matrix_fingerprint(const GraphPrompt& prompt) const {
  if (!prompt.stored_matrix.empty()) return prompt.stored_matrix;
  return folder_fingerprint_ + sha256(matrix_options_ + prompt.identity());
}

JobPlan PromptGraphs::plan() const {
  JobPlan plan{.texts = transcoders().chosen().input_files(),
               .config = config_,
               .late_files = {ResultFolder::summary_file, ResultFolder().report_page(), graph_list_file}};
  if (!settings_.file.path.empty()) plan.texts.push_back(settings_.file.path);
  plan.other_inputs = settings_.transcoders.runs;
  for (const ChosenDictionaries::Member& member : transcoders().chosen().members()) {
    plan.other_inputs.emplace_back(member.dictionary.resolved.name);
    if (!member.run.empty()) plan.other_inputs.push_back(member.run);
  }
  plan.costly = costly_graphs(folder_, folder_fingerprint_);
  for (const GraphPrompt& prompt : prompts_.all) {
    plan.costly.push_back(
        {GraphFiles{prompt.slug}.matrix(), matrix_fingerprint(prompt),
         fmt::format("a graph of {} with other logits or another --max-features", prompt.description())});
  }
  return plan;
}

std::vector<Stage> PromptGraphs::stages_of(const GraphPrompt& prompt) const {
  const GraphFiles own{prompt.slug};
  const std::string matrix = matrix_fingerprint(prompt);
  const std::string groups =
      folder_fingerprint_ + sha256(fmt::format("{} {} {}{}", matrix, reading_options_, format_version,
                                               prompt.own_groups ? format_json_line(*prompt.own_groups) : ""));
  const std::string page = ResultFolder().report_page();
  std::vector<Stage> stages{{"matrix", own.matrix(), matrix, {own.groups()}},
                            // circuit-tracer's viewer saves the user's changes into its file.
                            {.name = "groups",
                             .file = own.groups(),
                             .fingerprint = groups,
                             .dependents = {ResultFolder::summary_file, page, own.neuronpedia()},
                             .views = {own.tracer()}}};
  if (!neuronpedia_.model.empty()) stages.back().views.push_back(own.neuronpedia());
  // An experiment's file is named by all that decides it, so no other ever takes its place.
  for (const InterventionList& list : interventions_) {
    const std::string hash =
        sha256(fmt::format("{} {} {}", list.groups().empty() ? matrix : groups, settings_.freeze_name(), list.text()));
    stages.push_back({"experiment",
                      fmt::format("{}/{}.json", own.experiments(), hash.substr(0, 16)),
                      folder_fingerprint_ + hash,
                      {ResultFolder::summary_file, page}});
  }
  return stages;
}

PromptTrace PromptGraphs::trace(ReplacementModel& model, const GraphPrompt& prompt) const {
  LogitChoice logits = settings_.logits;
  logits.targets = prompt.targets;
  return model.trace(prompt.tokens, logits);
}

void PromptGraphs::require_room(const ReplacementModel& model, const GraphPrompt& prompt,
                                const AttributionGraph& graph) const {
  const Budget left = EdgeWeights::left_for_batches(model, graph);
  Index kept_rows = 0;
  for (Index layer = 0; layer < graph.layers; ++layer) kept_rows += model.transcoder(layer).kept_bytes();
  const Budget budget =
      (model.device().traits().is_accelerator ? memory_.host : left).less(kept_rows, "the rows of a prompt's features");
  const auto fits = [&](std::optional<Index> features) {
    return most_edges(graph, features) * bytes_per_edge <= budget.bytes;
  };
  if (fits(settings_.most_features)) return;
  const Index features = graph.nodes_of(GraphNode::Kind::feature).size();
  const auto limits = std::views::iota(Index{1}, features + 1);
  const Index edges = most_edges(graph, settings_.most_features);
  const auto fitting = static_cast<Index>(std::ranges::partition_point(limits, fits) - limits.begin());
  bad_input("the graph of {} has {} active features and up to {} edges, which need {}. Only {} is left of {}. {}",
            prompt.description(), with_commas(features), with_commas(edges), describe_bytes(edges * bytes_per_edge),
            describe_bytes(budget.bytes), budget.origin,
            fitting > 0 ? fmt::format("It fits with --max-features {}", fitting) : "Shorten the prompt");
}

void PromptGraphs::sort_by_size(ReplacementModel& model, std::vector<Pending>& pending) const {
  std::vector<Index> edges(pending.size());
  comm_.agree([&] {
    for (Index i = comm_.rank(); i < std::ssize(pending); i += comm_.size()) {
      if (stop_requested()) throw Stopped();
      const GraphPrompt& prompt = prompts_.all[pending[i].prompt];
      const AttributionGraph graph = trace(model, prompt).graph;
      if (prompt.stored_matrix.empty()) require_room(model, prompt, graph);
      edges[i] = most_edges(graph, settings_.most_features);
    }
  });
  comm_.sum_in_place(edges);
  for (std::size_t i = 0; i < pending.size(); ++i) pending[i].edges = edges[i];
  std::ranges::stable_sort(pending, std::greater(), &Pending::edges);
}

void PromptGraphs::write_groups(const GraphExperiments& model, const GroupedGraph& grouped, const GraphPrompt& prompt,
                                const Stage& stage, const SharedFiles& files) {
  std::vector<Intervention> ablations;
  ablations.reserve(grouped.supernodes.size());
  for (const Supernode& supernode : grouped.supernodes)
    ablations.push_back(scaled_features(grouped.graph, supernode.members, 0));
  const std::vector<GraphExperiments::Outcome> outcomes = model.run(grouped.graph, ablations, model_->vocabulary);

  DescribedGraph graph =
      describe_graph(grouped, column(outcomes, &GraphExperiments::Outcome::lowered), names_, model_->vocabulary);
  for (DescribedGroup& group : graph.groups) group.ablated = outcomes[group.group].figures;
  graph.slug = prompt.slug;
  graph.prompt = prompt.text;
  graph.fingerprint = stage.fingerprint;
  graph.matrix_fingerprint = matrix_fingerprint(prompt);
  graph.names_fingerprint = names_fingerprint_;
  if (std::ssize(prompt.tokens) > context_size_) graph.exceeded_context = context_size_;
  graph.node_threshold = settings_.thresholds.nodes;
  graph.edge_threshold = settings_.thresholds.edges;
  graph.freeze = settings_.freeze_name();
  graph.check = model.check(grouped, settings_.checked_features);

  const GraphFiles own{prompt.slug};
  const TracerGraph tracer(grouped, graph);
  graph.viewer_groups = tracer.supernodes();
  tracer.write(files.target(own.tracer()), local_metadata(graph));
  if (!neuronpedia_.model.empty()) {
    tracer.write(files.target(own.neuronpedia()), neuronpedia_.metadata(graph));
    if (tracer.bytes() > largest_for_neuronpedia)
      warn(fmt::format("{} is larger than the 100 MiB that Neuronpedia takes. Lower --prune.edges", own.neuronpedia()));
  }
  write_file(files.target(stage.file), format_json_line(graph) + "\n");
}

void PromptGraphs::write_experiments(const GraphExperiments& model, const AttributionGraph& active,
                                     const AttributionGraph& graph, const Pending& pending,
                                     const SharedFiles& files) const {
  if (pending.experiments.empty()) return;
  // The groups are those that the user has seen.
  const DescribedGraph described = read_graph(files.folder, prompts_.all[pending.prompt].slug);
  const std::vector<StoredExperiment> earlier = read_experiments(files.folder, described.slug, "");
  Index number = earlier.empty() ? 0 : earlier.back().number + 1;
  for (const auto& [place, stage] : pending.experiments) {
    const InterventionList& list = interventions_[place];
    StoredExperiment experiment;
    experiment.asked = experiment.name = list.text();
    experiment.freeze = settings_.freeze_name();
    experiment.logits = described.logits;
    experiment.fingerprint = stage.fingerprint;
    experiment.slug = described.slug;
    experiment.number = number++;
    for (const Index group : list.groups()) {
      if (group >= std::ssize(described.groups)) {
        experiment.missing_group = group;
      } else {
        experiment.groups.push_back(asked_group(described, described.groups[group]));
      }
    }
    if (const Intervention clamps = list.clamps(active, experiment.groups);
        !clamps.empty() && !experiment.missing_group)
      static_cast<InterventionOutcome&>(experiment) = model.run(graph, {clamps}, model_->vocabulary).front().figures;
    write_file(files.target(stage.file), format_json_line(experiment) + "\n");
  }
}

void PromptGraphs::make(const Communicator& comm, ReplacementModel& model, const Pending& pending,
                        const SharedFiles& files, bool shows_progress) {
  const GraphPrompt& prompt = prompts_.all[pending.prompt];
  PromptTrace traced = comm.agreed([&] { return trace(model, prompt); });
  // Ranks that round differently must still number the same nodes.
  comm.broadcast(traced.graph.nodes);
  std::optional<AttributionGraph> computed;
  if (pending.matrix) computed = spread_rows(comm, model, traced, settings_.most_features, shows_progress);
  comm.on_root([&] {
    const GraphExperiments experiments(model, traced, settings_.frozen());
    AttributionGraph graph =
        computed ? std::move(*computed)
                 : read_matrix(files.folder / GraphFiles{prompt.slug}.matrix(), matrix_fingerprint(prompt));
    if (!pending.groups) {
      write_experiments(experiments, traced.graph, graph, pending, files);
      return;
    }
    const GroupedGraph grouped(
        std::move(graph), settings_.thresholds, [&](const GraphNode& node) { return traits_in_run(names_, node); },
        settings_.groups, prompt.own_groups);
    if (pending.matrix)
      write_matrix(files.target(pending.matrix->file), grouped.graph, grouped.influence, pending.matrix->fingerprint);
    write_groups(experiments, grouped, prompt, *pending.groups, files);
    write_experiments(experiments, traced.graph, grouped.graph, pending, files);
  });
}

void PromptGraphs::make_all(Output& out, std::vector<Pending> pending, const std::vector<Stage>& stages) {
  ReplacementModel& model = *comm_.agreed([&] { return &model_->loaded(memory_); });
  sort_by_size(model, pending);
  const SharedFiles files = out.share(stages);
  const Index count = std::ssize(pending);
  std::optional<Progress> progress;
  if (count > 1) progress.emplace("graphs", "prompts", std::ssize(prompts_.all), std::ssize(prompts_.all) - count);
  // The ranks share the largest graphs, until each can have as many to itself.
  const Index shared = count == 1 ? 1 : count % comm_.size();
  for (Index i = 0; i < count;) {
    comm_.stop_if_requested();
    const Index step = i < shared ? 1 : comm_.size();
    if (i < shared) {
      make(comm_, model, pending[i], files, count == 1);
    } else {
      comm_.agree([&] { make(Communicator::self(), model, pending[i + comm_.rank()], files, false); });
    }
    i += step;
    if (progress) progress->advance(step);
  }
}

GraphsSummary PromptGraphs::run(Output& out) {
  out.start(comm_.agreed([&] { return plan(); }));
  comm_.on_root([&] {
    for (const auto& [name, experiment] : experiments_without_files(out.folder()))
      out.files().write(name, format_json_line(experiment) + "\n");
  });

  std::vector<Stage> stages;
  for (const GraphPrompt& prompt : prompts_.all) std::ranges::move(stages_of(prompt), std::back_inserter(stages));
  const std::vector<Index> due = out.due(stages);
  const Index per_prompt = 2 + std::ssize(interventions_);
  std::vector<Pending> pending;
  for (const Index place : due) {
    if (pending.empty() || pending.back().prompt != place / per_prompt) pending.push_back({place / per_prompt});
    if (const Index kind = place % per_prompt; kind < 2) {
      (kind == 0 ? pending.back().matrix : pending.back().groups) = stages[place];
    } else {
      pending.back().experiments[kind - 2] = stages[place];
    }
  }
  if (const std::size_t count = prompts_.all.size(); pending.size() < count)
    note(fmt::format("graphs: {} of {} already done", count - pending.size(), count));
  if (!pending.empty()) make_all(out, pending, subset(stages, due));

  FolderContents contents;
  comm_.on_root([&] { contents = FolderContents(out.files(), folder_fingerprint_); });
  if (settings_.details) write_details(out, contents.features, names_);
  GraphsSummary summary;
  comm_.on_root([&] {
    const PretrainedModel& model = transcoders().chosen().model();
    summary.model = {relative_name(model.resolved.name, out.folder()), model.resolved.revision, model.sha256};
    with_relative_names(transcoders().chosen().used(), out.folder()).get_to(summary.dictionaries);
    summary.graphs = contents.graphs;
    summary.check = pooled_check(summary.graphs, settings_.freeze_name());
    out.finish(summary, {{graph_list_file, format_json({{"graphs", contents.metadata}})}});
  });
  return summary;
}

}  // namespace mechgraph
