#pragma once

#include <memory>

#include "engine/dictionary/dictionary.hpp"

namespace mechgraph {

/// The dictionaries of a pass, by their places among its members.
class PassDictionaries {
 public:
  using Load = std::function<Dictionary(Index member)>;

  PassDictionaries() = default;
  /// With `in_turn`, each is loaded when it is asked for, and freed when the last pointer to it is. Without, all are
  /// loaded now and stay.
  PassDictionaries(Index count, Load load, bool in_turn) : load_(std::move(load)), loaded_(count) {
    for (Index member = 0; member < count && !in_turn; ++member) held_.push_back(at(member));
  }
  /// It shares the weights of these.
  explicit PassDictionaries(std::span<const Dictionary> all)
      : PassDictionaries(std::ssize(all), [all](Index member) { return all[member]; }, false) {}

  /// Threads may ask for different members at the same time.
  std::shared_ptr<const Dictionary> at(Index member) {
    std::shared_ptr<const Dictionary> found = loaded_[member].lock();
    if (!found) loaded_[member] = found = std::make_shared<const Dictionary>(load_(member));
    return found;
  }

 private:
  Load load_;
  std::vector<std::weak_ptr<const Dictionary>> loaded_;
  std::vector<std::shared_ptr<const Dictionary>> held_;
};

}  // namespace mechgraph
