#include "commands/commands.hpp"

#include "base/strings.hpp"

namespace mechgraph {
namespace {

/// `common` names the options that its --help shows first, with spaces between.
CommandInfo row(CommandInfo info, std::string_view common = "") {
  for (const std::string_view name : split(common, ' ')) {
    if (!name.empty()) info.common_options.emplace_back(name);
  }
  return info;
}

}  // namespace

std::vector<CommandGroup> command_groups() {
  return {{"Map the features of a dictionary",
           {row(run_info(), "sae.name sae.subfolder corpus.path corpus.max-tokens corpus.label-field out dry-run"),
            row(report_info(), "out report.text explanations"), row(serve_info(), "port transcoders")}},
          {"Ask about features",
           {row(show_info(), "family contexts"), row(probe_info(), "file top motifs"),
            row(search_info(), "about text regex label promotes top"),
            row(steer_info(), "feature family strength tokens file"), row(contrast_info(), "label against out"),
            row(compare_info(), "out"), row(lens_info()), row(describe_info(), "server llm count dry-run"),
            row(rename_info(), "family feature")}},
          {"Get a dictionary, and judge it",
           {row(train_info(), "model.name sae.hook corpus.path train.latents train.k train.passes out dry-run"),
            row(evaluate_info(), "sae.name corpus.path probes out"),
            row(inspect_info(), "sae.name sae.subfolder releases search")}},
          {"Explain one prompt",
           {row(attribute_info(), "run file groups logits.token intervene out"),
            row(regroup_info(), "merge split group name")}},
          {"Find the circuit of a task",
           {row(circuit_patch_info(), "task model.name prompts out"),
            row(circuit_discover_info(), "task model.name method ablation runs repel out dry-run"),
            row(circuit_evaluate_info(), "task ablation split"), row(circuit_polish_info(), "task polish.edges out"),
            row(circuit_faithfulness_info(), "task split"), row(circuit_features_info(), "task run ablate out"),
            row(circuit_explain_info(), "task run partial out")}},
          {"Compare circuits",
           {row(circuit_overlap_info()), row(circuit_core_info(), "task core.min-accuracy core.save"),
            row(circuit_census_info(), "task census.necessary")}},
          {"Take results elsewhere, or bring data in",
           {row(export_features_info(), "out layout family"), row(export_documents_info(), "out pool"),
            row(export_graphs_info(), "out graph family feature"), row(export_map_info(), "out kernel.type"),
            row(circuit_edges_info(), "scores"), row(circuit_corpus_info(), "task out"),
            row(corpus_info(), "corpus.synthetic corpus.seed out"), row(import_delphi_info(), "out model.name")}},
          {"Repeat the papers' experiments",
           {row(study_info(), "kernel.type labels.path"), row(circuit_study_info(), "task study.size out dry-run")}},
          {"Run many jobs, or on a cluster",
           {row(submit_info(), "site dry-run"), row(fetch_info(), "sae.name model.name corpus.path whole-model"),
            row(collect_info(), "sae.name sae.subfolder corpus.path corpus.max-tokens out dry-run"),
            row(sweep_info(), "command out dry-run"), row(sweep_list_info()), row(sweep_collect_info(), "sweep.tasks"),
            row(sweep_run_info(), "sweep.tasks"), row(sweep_merge_info(), "resubmit")}},
          {"Set up your shell", {row(completion_info())}}};
}

std::vector<CommandInfo> commands() {
  std::vector<CommandInfo> all;
  for (CommandGroup& group : command_groups()) std::ranges::move(group.commands, std::back_inserter(all));
  return all;
}

}  // namespace mechgraph
