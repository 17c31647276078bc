#include "effects/results/explained_result.hpp"

#include "base/strings.hpp"

namespace mechgraph {

Document explained_document(const ExplainedResult& result, const std::vector<std::string>& addresses) {
  LinkedTable table{{"circuit", "edges", "accuracy alone", "scored within", "in features", "in errors", "in biases",
                     "explained variance"}};
  Document notes;
  for (const ExplainedCircuit& circuit : result.circuits) {
    table.push_back({Cell(circuit.name, addresses.empty() ? "" : addresses[table.size() - 1]),
                     with_commas(circuit.edges), percentage(circuit.accuracy), circuit.within,
                     percentage(circuit.shares.features), percentage(circuit.shares.error),
                     percentage(circuit.shares.bias), figure(circuit.explained_variance, 2)});
    if (circuit.rejected_explained_variance) {
      notes.text(
          fmt::format("Inside {} as it runs alone, the explained variance is {}. So its terms show what its "
                      "edges carry in the whole model.",
                      circuit.name, figure(*circuit.rejected_explained_variance, 2)));
    }
    notes.text(unnamed_note(unfit_dictionaries(circuit.dictionaries), fmt::format("where {} is scored", circuit.name)));
    if (circuit.shares.error > most_error_share)
      notes.text(fmt::format("Most of what {} carries is in errors, which no feature describes.", circuit.name));
  }
  return Document().facts(setting_facts(result)).linked_table(table).append(notes);
}

}  // namespace mechgraph
