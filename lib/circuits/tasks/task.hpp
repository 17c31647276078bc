#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/options.hpp"
#include "circuits/tasks/generated.hpp"
#include "circuits/tasks/task_file.hpp"

namespace mechgraph {

/// What is unset takes its default, or comes from the record of a circuit.
struct TaskSettings {
  std::string name;
  std::optional<Index> seed;
  std::optional<bool> prepend_bos, swap_answers;
  std::optional<Index> train_size, validation_size, test_size;
  /// Whether `require_sound_task` refuses. Unset means that it does.
  std::optional<bool> check;
  TaskFields fields;

  Options options();
};

enum class Split { train, validation, test, all };
inline const std::vector<std::string> split_names{"train", "validation", "test", "all"};

/// For each prompt, whether the full model gets it right.
using Examiner = std::function<std::vector<bool>(Prompts)>;

/// A built-in task or a user's file. Train, validation and test share no prompt, and only the task's seed decides them.
class Task {
 public:
  /// Reads and checks a file whole. The tokenizer must outlive the task.
  Task(TaskSettings settings, const Tokenizer& tokenizer, TokenId bos, Index max_tokens);

  /// Whether `name` is IOI, Docstring or greater-than, whose prompts are generated.
  static bool is_generated(const std::string& name);
  /// Whether it is IOI or Docstring: see `with_twins`.
  static bool has_twins(const std::string& name);

  /// The settings with the seed and the choice of BOS filled in, and a file's path made absolute.
  const TaskSettings& settings() const { return settings_; }
  bool is_file() const { return is_file_; }
  bool is_ioi() const { return !is_file_ && identity_.starts_with("ioi"); }
  /// Whether it keeps only the prompts that the full model gets right. MIB keeps all.
  bool is_filtered() const { return is_ioi() && identity_ != "ioi-mib"; }
  /// A hash of a file's items, whatever format they were saved in. For a built-in task, its name.
  const std::string& identity() const { return identity_; }
  /// As `identity`, but it also covers the corrupt prompts, which do not decide the split.
  std::string fingerprint() const;
  /// By reason, how many items cannot be scored. Interchange also needs a corrupt prompt of the same length.
  std::map<std::string, Index> dropped(bool under_interchange) const;
  void note_dropped(bool under_interchange) const;

  /// Whether a file gives answers as token ids.
  bool has_ids() const { return has_ids_; }
  /// The first item's answers, as in `" are" against " is"`, if its file does not spell them out.
  const std::optional<std::string>& answers_as_read() const { return answers_as_read_; }

  /// Names a prompt in the record of a circuit, with or without BOS.
  std::string prompt_hash(const Prompt& prompt) const;

  bool has_corrupt() const { return lacks_corrupt_.empty() && (!is_file_ || unequal_ < std::ssize(items_)); }
  /// Refuses a task in which some item has no corrupt prompt, or none has one of its length. `advice` ends the message.
  void require_corrupt(std::string_view work = "interchange",
                       std::string_view advice = ". Or use --ablation zero or mean") const;

  /// A split's prompts in a random order; only `all` of a file keeps the file's order. A filtered task keeps those that
  /// the examiner passes. With `enough`, a generated task draws at most that number for each split.
  std::vector<Prompt> prompts(Split split, const Examiner& examiner, std::optional<Index> enough = {}) const;
  /// The number of prompts of a split other than `all`, if the examiner passes enough. A generated task draws none for
  /// this.
  Index size(Split split) const;
  /// Up to `count` prompts to check the task on, whatever its sizes: none is filtered out, and no answer is swapped.
  std::vector<Prompt> sample(Index count, bool needs_corrupt) const;
  /// IOI's training prompts with other names, drawn for each from `seed`. They stay out of validation and test.
  std::vector<Prompt> renamed(Prompts training, Index seed) const;
  /// Each training prompt of IOI or Docstring followed by its twin, in which the two answers have changed roles. A
  /// prompt whose twin belongs to another split is left out. Empty for any other task.
  std::vector<Prompt> with_twins(Prompts training) const;

 private:
  std::vector<Prompt> unswapped(Split split, const Examiner& examiner, std::optional<Index> enough) const;
  void add_items(const std::vector<TextItem>& items);
  std::uint64_t key_of(const Prompt& prompt) const;
  Split split_of_built_in(const Prompt& prompt) const;
  std::vector<Prompt> listed(Split split) const;
  std::vector<Prompt> generated(Split split, Index count, const Examiner& examiner) const;

  TaskSettings settings_;
  Index seed_;
  ItemTokenizer tokenize_;
  ItemGenerator generator_;
  std::vector<Prompt> items_;
  bool is_file_ = false;
  bool has_ids_ = false;
  std::optional<std::string> answers_as_read_;
  std::string identity_;
  Index begin_alike_ = 0;
  Index begin_blank_ = 0;
  /// The number of items whose corrupt prompt has another length than their prompt.
  Index unequal_ = 0;
  /// Where the first item without a corrupt prompt is.
  std::string lacks_corrupt_;
};

}  // namespace mechgraph
