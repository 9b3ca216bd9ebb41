#include "core/feeds/gzip.hpp"

#include <isa-l/igzip_lib.h>

#include <array>

#include "core/base/problem.hpp"

namespace skua::feeds {
namespace {

using Buffer = std::array<uint8_t, size_t{256} << 10>;

/// Runs `step` until it has used the input up and left room in the output, or says that the stream has ended.
void pump(auto& stream, std::string_view input, Buffer& buffer, const TakeBytes& take, auto&& step) {
  // ISA-L does not write through it.
  stream.next_in = const_cast<uint8_t*>(reinterpret_cast<const uint8_t*>(input.data()));
  stream.avail_in = input.size();
  for (bool goes_on = true; goes_on;) {
    stream.next_out = buffer.data();
    stream.avail_out = buffer.size();
    goes_on = step() && (stream.avail_in > 0 || stream.avail_out == 0);
    if (stream.avail_out < buffer.size())
      take({reinterpret_cast<const char*>(buffer.data()), buffer.size() - stream.avail_out});
  }
}

Problem bad_gzip() { return {Fault::Damaged, "damaged_file", "its gzip data is damaged or cut off"}; }

}  // namespace

struct Deflater::State {
  TakeBytes take;
  isal_zstream stream;
  alignas(64) std::array<uint8_t, ISAL_DEF_LVL2_DEFAULT> tables;
  Buffer buffer;
};

Deflater::Deflater(TakeBytes take) : state_(std::make_unique_for_overwrite<State>()) {
  state_->take = std::move(take);
  isal_zstream& stream = state_->stream;
  isal_deflate_init(&stream);
  stream.gzip_flag = IGZIP_GZIP;
  stream.level = 2;
  stream.level_buf = state_->tables.data();
  stream.level_buf_size = state_->tables.size();
}

Deflater::~Deflater() = default;

void Deflater::add(std::string_view text, bool is_last) {
  isal_zstream& stream = state_->stream;
  stream.end_of_stream = is_last ? 1 : 0;
  pump(stream, text, state_->buffer, state_->take, [&] {
    if (isal_deflate(&stream) != COMP_OK) throw Problem(Fault::Internal, "internal", "gzip failed");
    return stream.internal_state.state != ZSTATE_END;
  });
  if (is_last && stream.internal_state.state != ZSTATE_END) add({}, true);
}

struct Inflater::State {
  TakeBytes take;
  inflate_state stream;
  Buffer buffer;
};

Inflater::Inflater(TakeBytes take) : state_(std::make_unique_for_overwrite<State>()) {
  state_->take = std::move(take);
  isal_inflate_init(&state_->stream);
  state_->stream.crc_flag = ISAL_GZIP;
}

Inflater::~Inflater() = default;

void Inflater::add(std::string_view bytes) {
  inflate_state& stream = state_->stream;
  pump(stream, bytes, state_->buffer, state_->take, [&] {
    if (isal_inflate(&stream) != ISAL_DECOMP_OK) throw bad_gzip();
    return stream.block_state != ISAL_BLOCK_FINISH;
  });
}

void Inflater::finish() const {
  if (state_->stream.block_state != ISAL_BLOCK_FINISH) throw bad_gzip();
}

}  // namespace skua::feeds
