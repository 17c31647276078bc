#pragma once

#include "command.hpp"

namespace mechgraph {

CommandInfo run_info();
CommandInfo collect_info();
CommandInfo train_info();
CommandInfo evaluate_info();
CommandInfo fetch_info();
CommandInfo inspect_info();
CommandInfo import_delphi_info();
CommandInfo corpus_info();
CommandInfo study_info();
CommandInfo show_info();
CommandInfo probe_info();
CommandInfo steer_info();
CommandInfo lens_info();
CommandInfo serve_info();
CommandInfo search_info();
CommandInfo rename_info();
CommandInfo describe_info();
CommandInfo compare_info();
CommandInfo contrast_info();
CommandInfo export_features_info();
CommandInfo export_documents_info();
CommandInfo export_graphs_info();
CommandInfo export_map_info();
CommandInfo report_info();
CommandInfo sweep_info();
CommandInfo sweep_list_info();
CommandInfo sweep_collect_info();
CommandInfo sweep_run_info();
CommandInfo sweep_merge_info();
CommandInfo submit_info();
CommandInfo completion_info();
CommandInfo attribute_info();
CommandInfo regroup_info();
CommandInfo circuit_patch_info();
CommandInfo circuit_discover_info();
CommandInfo circuit_polish_info();
CommandInfo circuit_evaluate_info();
CommandInfo circuit_overlap_info();
CommandInfo circuit_core_info();
CommandInfo circuit_census_info();
CommandInfo circuit_faithfulness_info();
CommandInfo circuit_edges_info();
CommandInfo circuit_features_info();
CommandInfo circuit_explain_info();
CommandInfo circuit_corpus_info();
CommandInfo circuit_study_info();

/// In the order of --help.
std::vector<CommandGroup> command_groups();
std::vector<CommandInfo> commands();

}  // namespace mechgraph
