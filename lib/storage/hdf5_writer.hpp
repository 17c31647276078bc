#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/writing.hpp"
#include "parallel/communicator.hpp"
#include "storage/hdf5_reader.hpp"

namespace mechgraph {

/// One file that all ranks write together. Every call but `set_attribute` is collective. The file appears under its
/// name only at `commit`.
class Hdf5Writer {
 public:
  /// The root's `target` counts.
  Hdf5Writer(const Communicator& comm, const Target& target, const std::string& format);
  ~Hdf5Writer();
  Hdf5Writer(const Hdf5Writer&) = delete;
  Hdf5Writer& operator=(const Hdf5Writer&) = delete;

  /// The root's value counts.
  void set_attribute(const std::string& name, std::variant<Index, std::string> value);

  /// The dataset is the ranks' rows, joined in rank order. With `columns` it is a matrix, else a vector.
  /// T is char, int32_t, int64_t, float or double.
  template <typename T>
  void write(const std::string& dataset, std::span<const T> rows, std::optional<Index> columns = {});
  template <typename T>
  void write(const std::string& dataset, const std::vector<T>& rows, std::optional<Index> columns = {}) {
    write(dataset, std::span(rows), columns);
  }

  /// Joins the offsets of the ranks' ragged arrays, each of which starts at 0.
  void write_offsets(const std::string& dataset, const std::vector<Index>& offsets);
  /// As bytes, cut by the dataset of the same name with "_offsets". Parallel HDF5 cannot write strings of any length.
  void write_texts(const std::string& dataset, const std::vector<std::string>& texts);

  void commit();

 private:
  /// Claims room on the disk, so that a full one is found here, and not within a collective write.
  void reserve(Index bytes);

  Communicator comm_;
  Path path_;
  Index reserved_ = 0;
  std::optional<AtomicFile> target_;  ///< on the root only
  std::unique_ptr<HighFive::File> file_;
  std::map<std::string, std::variant<Index, std::string>> attributes_;
};

}  // namespace mechgraph
