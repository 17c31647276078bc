#include "features/importing/import.hpp"

#include "base/strings.hpp"
#include "commands/commands.hpp"

namespace mechgraph {
namespace {

class ImportCommand : public Command {
 public:
  Options options() override { return join({destination_options(out_), model_.options()}); }

  Result run(const Job& job) override {
    Output out(job.comm, out_, run_format);
    const Manifest manifest = import_delphi(out, job.operands[0], model_);
    const PartInfo total = manifest.total();
    const double l0 = static_cast<double>(total.nonzeros) / total.tokens;
    return {.json = {{"tokens", total.tokens}, {"documents", total.documents}, {"d_sae", manifest.d_sae}, {"l0", l0}},
            .document = Document().text(
                fmt::format("{} tokens of {} features, with L0 {:.1f}. Map them with: mechgraph run --activations {}",
                            with_commas(total.tokens), with_commas(manifest.d_sae), l0, out_.folder.string()))};
  }

 private:
  Destination out_;
  ModelSettings model_;
};

}  // namespace

CommandInfo import_delphi_info() {
  return {"import delphi", "DIR", "turn delphi's cache into activations for run",
          "mechgraph import delphi results/latents/layers.5 --out imported", make_command<ImportCommand>};
}

}  // namespace mechgraph
