#include "base/shown_path.hpp"
#include "commands/commands.hpp"
#include "live/calls/renaming.hpp"

namespace mechgraph {
namespace {

class RenameCommand : public Command {
 public:
  Options options() override { return join({renaming_.options(), {force_option(out_)}}); }

  Result run(const Job& job) override {
    renaming_.name = job.operands[1];
    renaming_.apply(job.comm, out_.at(job.operands[0]));
    return {.json = renaming_,
            .document =
                Document()
                    .text(fmt::format("{} {} is now named {}", renaming_.kind(), renaming_.number(), renaming_.name))
                    .facts({{"report", shown_path(renaming_.report)}})};
  }

 private:
  Renaming renaming_;
  Destination out_;
};

}  // namespace

CommandInfo rename_info() {
  return {"rename", "RUN NAME", "give a family or a feature a name",
          R"(mechgraph rename runs/first --family 3 "German articles")", make_command<RenameCommand>};
}

}  // namespace mechgraph
