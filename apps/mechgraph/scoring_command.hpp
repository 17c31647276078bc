#pragma once

#include "circuits/pipeline/cost.hpp"
#include "circuits/pipeline/evaluate.hpp"
#include "command.hpp"

namespace mechgraph {

/// A command whose operands are circuit files, which it runs in the model.
class ScoringCommand : public ModelCommand {
 public:
  Options options() final { return join({own_options(), settings_.options()}); }

  Result run(const Job& job) final {
    GivenCircuits given = open(job, job.use_device(settings_.experiment.compute));
    return score(job, given);
  }

  PlannedJob plan(const Job& job, const Platform& platform, const BatchJob& whole) final {
    GivenCircuits given = open(job, {});
    given.experiment.do_without_weights();
    PlannedJob planned{{{"."}, {whole}}};
    if (const double count = passes(job, given); count > 0) {
      const Machine machine = platform.for_models.machine(settings_.experiment.compute);
      planned.cost.add(machine, EdgeWork(given.experiment).of("score", count, machine.device));
    }
    return planned;
  }

 protected:
  virtual Options own_options() = 0;
  /// Collective.
  virtual Result score(const Job& job, GivenCircuits& given) = 0;
  /// About how many forward passes of a prompt `score` makes. It refuses what that would, but runs no model.
  virtual double passes(const Job& job, GivenCircuits& given) = 0;

  GivenSettings& settings() { return settings_; }

 private:
  GivenCircuits open(const Job& job, const Device& device) const {
    return {job.comm, device, {job.operands.begin(), job.operands.end()}, settings_};
  }

  GivenSettings settings_;
};

}  // namespace mechgraph
