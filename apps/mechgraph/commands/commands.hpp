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
/// The longer names first.
std::vector<CommandInfo> sweep_infos();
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
inline std::vector<CommandInfo> commands() {
  std::vector<CommandInfo> all{run_info(),
                               collect_info(),
                               train_info(),
                               evaluate_info(),
                               fetch_info(),
                               inspect_info(),
                               import_delphi_info(),
                               corpus_info(),
                               study_info(),
                               show_info(),
                               probe_info(),
                               steer_info(),
                               lens_info(),
                               serve_info(),
                               search_info(),
                               rename_info(),
                               describe_info(),
                               compare_info(),
                               contrast_info(),
                               export_features_info(),
                               export_documents_info(),
                               export_graphs_info(),
                               export_map_info(),
                               report_info(),
                               attribute_info(),
                               regroup_info(),
                               circuit_patch_info(),
                               circuit_discover_info(),
                               circuit_polish_info(),
                               circuit_evaluate_info(),
                               circuit_overlap_info(),
                               circuit_core_info(),
                               circuit_census_info(),
                               circuit_faithfulness_info(),
                               circuit_edges_info(),
                               circuit_features_info(),
                               circuit_explain_info(),
                               circuit_corpus_info(),
                               circuit_study_info()};
  std::ranges::copy(sweep_infos(), std::back_inserter(all));
  all.insert(all.end(), {submit_info(), completion_info()});
  return all;
}

}  // namespace mechgraph
