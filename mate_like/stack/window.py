"""The live window of `render_mode="human"`."""

import os
from typing import Any

from mate_like.core.arrays import Array
from mate_like.core.errors import import_extra


class Window:
    """Opens with the first picture. Once the user has closed it, it stays closed."""

    def __init__(self, title: str, fps: int) -> None:
        self.title, self.fps = title, fps
        self.window: Any = None
        self.dismissed = False

    def show(self, picture: Array) -> None:
        if self.dismissed:
            return
        pygame = import_extra("pygame", "window")
        size = picture.shape[1], picture.shape[0]
        if self.window is None:
            os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or SIGTERM would be swallowed
            pygame.display.init()
            self.window, self.clock = pygame.Window(self.title, size), pygame.time.Clock()
        self.window.get_surface().blit(
            pygame.image.frombuffer(picture.tobytes(), size, "RGB"), (0, 0)
        )
        self.window.flip()
        self.clock.tick(self.fps)
        for event in pygame.event.get():
            if event.type == pygame.WINDOWCLOSE and event.window is self.window:
                self.dismissed = True
                self.close()

    def close(self) -> None:
        if self.window is not None:
            self.window.destroy()
            self.window = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Window, (self.title, self.fps)
