// How a process joins a run: one message each way on a SOCK_SEQPACKET socket, which is then closed.
// Hooks include this.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <string_view>

#include "trace/stamp.h"

namespace tierwise::channel {

// Part of the socket's name, so that builds which disagree on these layouts never meet.
inline constexpr std::uint32_t protocol_version = 3;

using Name = std::array<char, NAME_MAX + 1>;

struct Hello {
  sockaddr_un alias;  // where this process's next image, and its children, will look for the run
  Nanoseconds fork_time;
  Name parent_trace;
  std::array<char, 32> rank;
  std::array<char, PATH_MAX> executable;
};

// Comes with the descriptor of the shared memory, or else with a refusal.
struct Welcome {
  sockaddr_un address;  // the daemon's own
  std::uint32_t lanes;
  Clock clock;
  bool sample_yourself;
  Name run;
  Name trace;
  std::array<char, PATH_MAX> folder;
  bool refused;
  std::array<char, 1024> refusal;  // empty if another process has already told the user
};

template <std::size_t size>
void set_text(std::array<char, size>& field, std::string_view text) noexcept {
  *std::copy_n(text.begin(), std::min(text.size(), size - 1), field.begin()) = '\0';
}

template <std::size_t size>
std::string_view text_of(const std::array<char, size>& field) noexcept {
  return {field.data(), strnlen(field.data(), size)};
}

// Any user can bind or connect to an abstract name, so both sides ask. Returns the peer's pid, or
// -1 if it is another user's.
inline pid_t own_peer(int socket) noexcept {
  ucred peer{};
  socklen_t size = sizeof peer;
  const bool known = getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
  return known && peer.uid == geteuid() ? peer.pid : -1;
}

// A Welcome with room for one descriptor, for sendmsg and recvmsg.
class Envelope {
 public:
  explicit Envelope(Welcome& welcome) noexcept : body_{&welcome, sizeof welcome} {
    message_.msg_iov = &body_;
    message_.msg_iovlen = 1;
    message_.msg_control = control_.data();
    message_.msg_controllen = control_.size();
  }
  Envelope(const Envelope&) = delete;
  Envelope& operator=(const Envelope&) = delete;

  msghdr* message() noexcept { return &message_; }

  void enclose(int fd) noexcept {
    cmsghdr* const header = CMSG_FIRSTHDR(&message_);
    *header = {.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(header), &fd, sizeof fd);
    if (fd < 0) message_.msg_controllen = 0;
  }

  int enclosed() noexcept {
    int fd = -1;
    const cmsghdr* const header = CMSG_FIRSTHDR(&message_);
    if (header != nullptr && header->cmsg_len == CMSG_LEN(sizeof fd)) {
      std::memcpy(&fd, CMSG_DATA(header), sizeof fd);
    }
    return fd;
  }

 private:
  iovec body_;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control_{};
  msghdr message_{};
};

}  // namespace tierwise::channel
